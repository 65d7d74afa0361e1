// One of a user's expressions, to be compiled by itself.
{# Inputs:
   code  an `Expressions`
   part  "identity", "lift", "combine" or "finish"; or "accumulator" for its type alone
#}
#from "window/reducers/user_code.wgsl" import declarations, function
{{ declarations(code) }}
#if part != "accumulator"
{{ function(code, part) }}
#endif

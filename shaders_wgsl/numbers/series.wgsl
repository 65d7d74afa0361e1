{# Taylor series as expressions in `x`, by Horner's rule. `suffix` is that of a literal: "f" or "lf". If a series
   starts at a later term than the `first`, it is divided by the power of x that that term has. #}

{# (e^x - 1) / x, which is 1 + x/2 + x^2/6 + ... #}
#macro exp_tail(x, terms, suffix, first=1)
    {%- for n in range(first, first + terms) -%}
        ({{ 1 / (range(1, n + 1) | product) }}{{ suffix }}{{ " + %s * " % x if not loop.last }}
    {%- endfor %}{{ ")" * terms -}}
#endmacro

{# 1/3 + x/5 + x^2/7 + ... With x = z^2, atanh(z) is z + z * x * this. With x = -z^2, that is atan(z). #}
#macro atanh_tail(x, terms, suffix, first=1)
    {%- for n in range(first, first + terms) -%}
        ({{ 1 / (2 * n + 1) }}{{ suffix }}{{ " + %s * " % x if not loop.last }}
    {%- endfor %}{{ ")" * terms -}}
#endmacro

{# 1/first! + x/(first + 2)! + ... With x = -z^2, this is cos(z) if `first` is 0, and sin(z) / z if it is 1. #}
#macro alternate_terms(x, first, terms, suffix)
    {%- for n in range(terms) -%}
        ({{ 1 / (range(1, first + 2 * n + 1) | product) }}{{ suffix }}{{ " + %s * " % x if not loop.last }}
    {%- endfor %}{{ ")" * terms -}}
#endmacro

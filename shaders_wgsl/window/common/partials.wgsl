// Between an accumulator and the elements in which one pass hands it to the next. Those hold the words of its fields,
// up to four to an element, and then its tag. A narrow field that is stored alone keeps its place at the top of its
// word.
{# Inputs:
   wrapped                        the reducer with its wrapper
   sources, sinks                 the types of the arrays that this pass reads and writes
   reads_partial, writes_partial  whether those hold accumulators
   middles                        as in window/common/middles.wgsl
#}
#set fields = wrapped.reducer.fields
#set holds_means = wrapped.shader == "uncounted"
#set value = "a.value" if wrapped.tag else "to_mean(a)" if holds_means else "a"
#set words = wrapped.words - (1 if wrapped.tag else 0)

#set read = sources if reads_partial else middles
#if read
fn from_partial({% for t in read %}element{{ loop.index0 }}: {{ t.wgsl }}, {% endfor %}) -> Acc {
    #if fields | length == 1
    let value = element0;
    #else
        #for w in range(words)
    let word{{ w }} = element{{ w // 4 }}{{ "[%d]" % (w % 4) if read[w // 4].words > 1 }};
        #endfor
        #set taken = namespace(words=0)
    let value = Value(
        #for t in fields.values()
        {{ t.wgsl }}({% for w in range(t.words) %}word{{ taken.words + w }}, {% endfor %}),
            #set taken.words = taken.words + t.words
        #endfor
    );
    #endif
    #if wrapped.tag
    return Acc(value, read_tag(element{{ read | length - 1 }}));
    #else
    return {{ "to_total(value)" if holds_means else "value" }};
    #endif
}
#endif

#for t in sinks if writes_partial
fn partial{{ loop.index0 }}(a: Acc) -> {{ t.wgsl }} {
    #if wrapped.tag and loop.last
    return a.tag << {{ t.junk_bits }}u;
    #elif fields | length == 1
    return {{ value }};
    #else
    let value = {{ value }};
    let words = array(
        #for name, field in fields.items()
        {% for w in range(field.words) %}value.{{ name }}{{ "[%d]" % w if field.words > 1 }}, {% endfor %}
        #endfor
        0u,
    );
        #set first = 4 * loop.index0
    return {{ t.wgsl }}({% for w in range(t.words) %}words[{{ first + w }}], {% endfor %});
    #endif
}
#endfor

// Maxima, minima, sums and means of boxes that slide by one element along the last two axes, for elements of one or two
// bytes.
// Elements stay packed in words, in both kinds of memory, and are taken apart only in registers. A workgroup makes a
// tile of HEIGHT rows. Each invocation loads a column of words, and reduces the columns of elements in it. The rest is
// done BLOCK rows a trip, because a workgroup that holds less memory leaves room for more others:
//   across   each reduces BLOCK words of one row, from workgroup memory, and finishes them
//   store    each writes a column of words
// Planes lie side by side in one run of words, each with its borders, so small ones fill a tile.
{# Inputs:
   height, block  the rows of a tile, and of a trip. Those of a trip are a power of two, and divide the tile's.
   tall, wide     the sides of the window
   chunk, chunks  all the windows of a tile share `chunks` runs of `chunk` rows, which a loop reduces
   channels       of a pixel, so the elements of a window lie that far apart
   held           the bytes that an accumulator takes in workgroup memory
   offset         the elements of a plane's first word that come before its first window
   whole_rows     whether the rows of the input start on words
   mirrors        whether the border of a row only repeats elements that lie in the same window
   divisor        if not 0, it takes the place of the parameter
   axes, sources, reads_partial, writes  as in window/common/reduction.wgsl, which takes more
#}
#set single_halves = false
#include "window/common/reduction.wgsl"
#from "window/common/sliding.wgsl" import windows, stowing with context
#set t = sources[0]
#set y, x = axes | length - 2, axes | length - 1
#set elements, bits = 4 // t.size, 8 * t.size
#set masked = "skip", "constant"

struct KernelParams {
    planes: u32,
    pitch: u32,    // words from one plane to the next
    columns: u32,  // of words that one tile stores
    across: u32,   // tiles side by side
    rows: u32,     // HEIGHT again. As a parameter, it keeps compilers from unrolling the trips.
}

const HEIGHT = {{ height }}u;
const BLOCK = {{ block }}u;
const RUNS = WORKGROUP / BLOCK;
const_assert RUNS * BLOCK == WORKGROUP && HEIGHT % BLOCK == 0u;
const ELEMENTS = {{ elements }}u;  // of a word
const CHANNELS = {{ channels }}u;
const ELEMENT = {{ t.literal(-1) }};  // the bits of a word that hold its highest element
// Where rows of results do not start on words, a tile's first word reaches back into the tile before.
const LEAD = {{ 0 if writes[1] else 1 }}u;

// The accumulators of a word's elements take `parts` words. Results later replace the first. The spare word keeps banks
// apart.
#set parts = held // t.size
struct Row { runs: array<array<u32, BLOCK>, RUNS>, spare: u32 }
var<workgroup> staged: array<array<Row, BLOCK>, {{ parts }}>;

// Where a column lies among all the planes' words.
struct Place { plane: u32, word: u32 }

// A column of words to load. `at` is where its first element lies in a row, which may be outside.
struct Column { plane: u32, at: i32 }

// A word whose elements all lie beyond the array. Where those are skipped, they are elements that change no result.
fn beyond_word() -> u32 {
#if reads_partial
    let element = outside();
#elif "constant" in axes | map(attribute="border")
    let element = p.fill.x;
#else
    let element = finish(identity(), as_divisor(U64(1u, 0u)));
#endif
    return (element >> {{ t.junk_bits }}u) * {{ "0x01010101u" if t.size == 1 else "0x00010001u" }};
}

// `word`, with the elements that are not `kept` replaced by those beyond the array.
fn bordered(word: u32, kept: u32) -> u32 { return (word & kept) | (beyond_word() & ~kept); }

// The bits of a column's words that lie inside the rows, unless the border has elements of its own to load.
fn kept_bits(column: Column) -> u32 {
#if axes[x].border in masked
    let width = u32(p.axes[{{ x }}].reach.size) * CHANNELS;
    return 0u{% for e in range(elements) %} | select(0u, ELEMENT >> {{ t.junk_bits - e * bits }}u, u32(column.at + {{ e }}) < width){% endfor %};
#else
    return ~0u;
#endif
}

// The word that starts `words` words after element `at`. Multiplying shifts by 32 bits too, which `<<` cannot.
fn word_at(at: i32, words: i32) -> u32 {
    let first = (at >> {{ elements // 2 }}u) + words;
#if whole_rows
    let word = read_in0(first);
#else
    let shift = u32(at) % ELEMENTS * {{ bits }}u;
    let word = (read_in0(first) >> shift) + read_in0(first + 1) * (2u << (31u - shift));
#endif
    return {{ "ones_and_zeros(word)" if t.kind == "b" else "word" }};
}

#if elements == 2 and not whole_rows
// The same for two rows. They are of odd width, so one of the two starts on a word, and three reads are enough.
fn two_rows(at: i32, width: i32, words: i32) -> array<u32, 2> {
    let odd = u32(at) % 2u;
    let rest = read_in0(((at + i32(1u - odd) * width) >> 1u) + words + 1);
    let upper = read_in0((at >> 1u) + words) >> (16u * odd);
    let lower = read_in0(((at + width) >> 1u) + words) >> (16u * (1u - odd));
    return array(upper + rest * (odd << 16u), lower + rest * ((1u - odd) << 16u));
}

#endif
// The element that place `at` of a row reads. It is no more than a word before the first window.
fn element_in_row(at: i32) -> i32 {
    let first = p.axes[{{ x }}].reach.start.base - i32(ELEMENTS);
    let along = u32(at - first * i32(CHANNELS));
    return element{{ x }}(first + i32(along / CHANNELS)) * i32(CHANNELS) + i32(along % CHANNELS);
}

#set head = tall - 1 - chunk * chunks if chunks else tall - 1 + height
#for n in ((head, chunk, height) if chunks else (head,)) | unique
// {{ n }} words of a column, from row `top` on.
fn fetch{{ n }}(column: Column, top: i32) -> array<u32, {{ n }}> {
    let height = p.axes[{{ y }}].reach.size;
    let width = p.axes[{{ x }}].reach.size * i32(CHANNELS);
    let plane = i32(column.plane) * height * width;
    let rows_inside = top >= 0 && top + {{ n }} <= height;
    var words: array<u32, {{ n }}>;
    #if axes[x].border not in masked and not mirrors
    if column.at < 0 || column.at + i32(ELEMENTS) > width {
        for (var e = 0; e < i32(ELEMENTS); e++) {
            let start = plane + element_in_row(column.at + e);
        #for i in range(n)
            words[{{ i }}] = (words[{{ i }}] >> {{ bits }}u) | (load_in0(start + element{{ y }}(top + {{ i }}) * width, 0)[0] & ELEMENT);
        #endfor
        }
    } else
    #endif
    #if axes[y].border not in masked
    if !rows_inside {
        #for i in range(n)
        words[{{ i }}] = word_at(plane + element{{ y }}(top + {{ i }}) * width + column.at, 0);
        #endfor
    } else
    #endif
    {
        // Rows that are ELEMENTS apart lie alike in their words.
        let start = plane + top * width + column.at;
    #for i in range(n)
        #if elements == 2 and not whole_rows
        words[{{ i }}] = two_rows(start, width, {{ i // 2 }} * width)[{{ i % 2 }}];
        #else
        words[{{ i }}] = word_at(start + {{ i % elements }} * width, {{ i // elements }} * width);
        #endif
    #endfor
    }
    #if axes[y].border in masked
    if !rows_inside {
        #for i in range(n)
        words[{{ i }}] = select(beyond_word(), words[{{ i }}], is_inside{{ y }}(top + {{ i }}));
        #endfor
    }
    #endif
    let kept = kept_bits(column);
    return array({% for i in range(n) %}bordered(words[{{ i }}], kept), {% endfor %});
}

#endfor
fn lifted(word: u32, e: u32) -> Acc {
    return {{ "from_partial" if reads_partial else "lift" }}(word << ({{ t.junk_bits }}u - e * {{ bits }}u));
}

{{ stowing(t, held) }}
fn down(column: Column, top: i32) -> array<u32, {{ parts * height }}> {
#if chunks
    // The rows in the middle are in every window, so their reduction takes the place of one row.
    var middle = array({% for e in range(elements) %}identity(), {% endfor %});
    for (var n = 0; n < {{ chunks }}; n++) {
        let words = fetch{{ chunk }}(column, top + {{ head }} + n * {{ chunk }});
    #for e in range(elements)
        #for i in range(chunk)
        middle[{{ e }}] = combine(middle[{{ e }}], lifted(words[{{ i }}], {{ e }}u));
        #endfor
    #endfor
    }
    let tail = fetch{{ height }}(column, top + {{ tall - 1 }});
#endif
    let head = fetch{{ head }}(column, top);
    var rows = array<u32, {{ parts * height }}>();
#for e in range(elements)
    #macro row(i)
{{ "lifted(head[%d], %du)" % (i, e) if i < head else "middle[%d]" % e if i == head else "lifted(tail[%d], %du)" % (i - head - 1, e) }}
    #endmacro
    {
    #call(j, value) windows(row, height, head + 2 if chunks else tall, 1)
        rows[{{ parts * j + e * held // 4 }}] |= stowed({{ value }}, {{ e % (4 // held) }}u);
    #endcall
    }
#endfor
    return rows;
}

// The results for a run of words in output row `at`. The first of them is word `first` of all the planes.
fn across(run: u32, row: u32, first: u32, at: u32) -> array<u32, BLOCK> {
#for w in range((offset + (wide - 1) * channels + elements - 1) // elements + block)
    #for part in range(parts)
    let word{{ w }}_{{ part }} = staged[{{ part }}][row].runs[min(run + {{ w // block }}u, RUNS - 1u)][{{ w % block }}];
    #endfor
#endfor
    let whole = as_divisor({% if divisor %}U64({{ divisor }}u, 0u){% else %}p.divisor{% endif %});
    let divisor = {{ "times(whole, count_elements%d(at))" % y if axes[y].counted else "whole" }};
#for w in range(block) if axes[x].counted
    let column{{ w }} = {{ "select(column%d + ELEMENTS, 0u, column%d == (p.kernel.pitch - 1u) * ELEMENTS)" % (w - 1, w - 1) if w else "first % p.kernel.pitch * ELEMENTS" }};
#endfor
#macro staged_element(i)
    #set w, e = (offset + i) // elements, (offset + i) % elements
unstowed(word{{ w }}_{{ e * held // 4 }}, {{ e % (4 // held) }}u)
#endmacro
    var results = array<u32, BLOCK>();
    {
#call(j, value) windows(staged_element, block * elements, wide, channels)
    #set own = "times(divisor, count_elements%d((column%d + %du) / CHANNELS))" % (x, j // elements, j % elements) if axes[x].counted else "divisor"
        results[{{ j // elements }}] |= (result0({{ value }}, {{ own }}) >> {{ t.junk_bits }}u) << {{ j % elements * bits }}u;
#endcall
    }
    return results;
}

fn staged_word(part: u32, row: u32, column: u32) -> u32 { return staged[part][row].runs[column / BLOCK][column % BLOCK]; }

fn stage(column: u32, rows: array<u32, {{ parts * block }}>) {
#for i in range(parts * block)
    staged[{{ i % parts }}][{{ i // parts }}].runs[column / BLOCK][column % BLOCK] = rows[{{ i }}];
#endfor
}

#if mirrors
// Gives the elements beyond the ends of the rows the accumulators of the elements that they repeat. That is much less
// work than loading them. The invocation's column starts at element `at`.
fn mirror(member: u32, at: i32) {
    let beyond = at < 0 || at + i32(ELEMENTS) > p.axes[{{ x }}].reach.size * i32(CHANNELS);
    var rows = array<u32, {{ parts * block }}>();
    #for e in range(elements)
    if beyond {
        let element = u32(i32(member * ELEMENTS) + element_in_row(at + {{ e }}) - at) % (WORKGROUP * ELEMENTS);
        #for i in range(block)
        let word{{ i }} = staged_word(element % ELEMENTS / {{ 4 // held }}u, {{ i }}u, element / ELEMENTS);
        rows[{{ parts * i + e * held // 4 }}] |= stowed(unstowed(word{{ i }}, element % {{ 4 // held }}u), {{ e % (4 // held) }}u);
        #endfor
    }
    #endfor
    workgroupBarrier();
    if beyond { stage(member, rows); }
    workgroupBarrier();
}

#endif
// The first element of a column's results in a row. Unless rows start on words, the word that holds it starts earlier.
fn first_result(place: Place, row: u32) -> u32 {
    return (place.plane * p.axes[{{ y }}].count + row) * p.axes[{{ x }}].count * CHANNELS + place.word * ELEMENTS;
}

#if not writes[1]
// The word that starts `back` elements before the results of a column.
fn shifted_results(row: u32, column: u32, back: u32) -> u32 {
    let before = staged_word(0u, row, (column - 1u) % WORKGROUP);
    return ((before >> 1u) >> (31u - {{ bits }}u * back)) | (staged_word(0u, row, column) << ({{ bits }}u * back));
}

// The first word of a row and its last few may hold elements of other rows, so they take atomics. Those are slow, and
// would hold up a whole column, so each invocation writes one such word. `origin` is the tile's first column.
fn store_ends(member: u32, origin: Place, top: u32) {
    const ENDS = {{ 2 if elements == 2 else 3 }}u;
    let tiles = p.kernel;
    let width = p.axes[{{ x }}].count * CHANNELS;
    let row = member % BLOCK;
    for (var end = member / BLOCK; end / ENDS * tiles.pitch < origin.word + WORKGROUP; end += RUNS) {
        let word = select(max(width / ELEMENTS, 1u) + end % ENDS - 1u, 0u, end % ENDS == 0u);
        let place = Place(origin.plane + end / ENDS, word);
        let column = end / ENDS * tiles.pitch + word - origin.word;
        if column - LEAD < tiles.columns && place.plane < tiles.planes && top + row < p.axes[{{ y }}].count {
            let at = first_result(place, top + row);
            let back = at % ELEMENTS;
            let stop = i32(width + back) - i32(word * ELEMENTS);
            let results = shifted_results(row, column, back);
            store_bytes_out0(at / ELEMENTS, results, select(0u, back, word == 0u) * {{ t.size }}u, stop * {{ t.size }});
        }
    }
}

#endif
// Writes the words of a column that are all of one row, from row `top` on.
fn store(member: u32, place: Place, top: u32) {
    let width = p.axes[{{ x }}].count * CHANNELS;
    let at = first_result(place, top);
#for i in range(block)
    let results{{ i }} = {{ "staged_word(0u, %du, member)" % i if writes[1] else "shifted_results(%du, member, (at + %du * width) %% ELEMENTS)" % (i, i % elements) }};
#endfor
#if not writes[1]
    // The neighbour's column has been read, and the next trip overwrites it.
    workgroupBarrier();
#endif
    if member - LEAD >= p.kernel.columns || place.plane >= p.kernel.planes { return; }
    if place.word < LEAD || place.word >= width / ELEMENTS { return; }
#for i in range(block)
    #set word = "out0[(at + %du * width) / ELEMENTS + %du * width]" % (i % elements, i // elements)
    if top + {{ i }}u < p.axes[{{ y }}].count { {{ ("%s = results%d" if writes[1] else "atomicStore(&%s, results%d)") % (word, i) }}; }
#endfor
}

// Words are counted from a plane before the first, whose padding is what the first tile reaches back into.
fn place_of(word: u32) -> Place { return Place(word / p.kernel.pitch - 1u, word % p.kernel.pitch); }

fn first_element(place: Place) -> i32 {
    return p.axes[{{ x }}].reach.start.base * i32(CHANNELS) + i32(place.word * ELEMENTS) - {{ offset }};
}

fn invoke(group: u32, member: u32) {
    let tiles = p.kernel;
    let first_row = group / tiles.across * HEIGHT;
    let first_word = group % tiles.across * tiles.columns + tiles.pitch - LEAD;
    let origin = place_of(first_word);
    let place = place_of(first_word + member);
    let column = Column(min(place.plane, tiles.planes - 1u), first_element(place));
    var rows = down(column, p.axes[{{ y }}].reach.start.base + i32(first_row));

    let run = member / BLOCK;
    let row = member % BLOCK;
    for (var top = first_row; top < min(first_row + tiles.rows, p.axes[{{ y }}].count); top += BLOCK) {
        stage(member, array({% for i in range(parts * block) %}rows[{{ i }}], {% endfor %}));
#for i in range(parts * (height - block))
        rows[{{ i }}] = rows[{{ i + parts * block }}];
#endfor
        workgroupBarrier();
#if mirrors
        let stop = first_element(origin) + i32(WORKGROUP * ELEMENTS);
        if first_element(origin) < 0 || stop > p.axes[{{ x }}].reach.size * i32(CHANNELS) || origin.word + WORKGROUP > tiles.pitch {
            mirror(member, column.at);
        }
#endif
        var results: array<u32, BLOCK>;
        if run * BLOCK < LEAD + tiles.columns { results = across(run, row, first_word + run * BLOCK, top + row); }
        workgroupBarrier();
        staged[0][row].runs[run] = results;
        workgroupBarrier();
#if not writes[1]
        store_ends(member, origin, top);
#endif
        store(member, place, top);
    }
}

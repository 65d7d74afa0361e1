// The runs of a mask whose rows are packed into words. A run lies within one word, and is a node of the union-find.
// Its id is 32 times the number of its word, counted from 1, plus its rank there. So ids are in C order, and the least
// id of an object is at its first element. The id 0 stands for the object that holds all the seeds.

// `merges` is all ones if neighbours along a row are connected. If it is 0, each element is a run by itself.
struct Mask { words: u32, row_words: u32, width: u32, merges: u32 }

fn starts_of(bits: u32) -> u32 { return bits & ~((bits << 1u) & p.mask.merges); }
fn first_id(word: u32) -> u32 { return (word + 1u) * 32u; }
fn id_at(word: u32, bits: u32, bit: u32) -> u32 { return first_id(word) + countOneBits(starts_of(bits) << (31u - bit)) - 1u; }

// Most words have one or two runs. So a table of runs has a plane for each rank, and its first planes stay in the
// cache.
fn place_of(id: u32) -> u32 { return id % 32u * (p.mask.words + 1u) + id / 32u; }

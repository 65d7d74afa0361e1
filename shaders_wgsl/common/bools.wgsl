// Packs the four bools of a word into four bits. The product gathers the low bit of each byte.
fn four_bits(bools: u32) -> u32 { return (ones_and_zeros(bools) * 0x10204080u) >> 28u; }

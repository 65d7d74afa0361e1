// Counts one more piece of finished work. wgpool/_gpu/batch.py says why.
@group(0) @binding(1) var<storage, read_write> finished: u32;

@compute @workgroup_size(1)
fn main() { finished += 1u; }

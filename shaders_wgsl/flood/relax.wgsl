// Lowers each value to the least of its neighbours' plus a cost, but not below its floor. A workgroup repeats that on a
// tile in its own memory, and then marks the tiles around it that will see a change. Values only fall, so it does no
// harm to read one just before another workgroup changes it.
{# Inputs:
   sources  where an element's neighbours lie, along three axes
   tile     its three sides
   share    the elements of an invocation
   rounds   the most steps of one turn
   classes  the type of an array in which neighbours must be equal, or none
#}
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"
#set rim = [(tile[0] > 1) | int, (tile[1] > 1) | int, 1]
#set wide = tile[2] + 2
#set high = tile[1] + 2 * rim[1]
#set held = (tile[0] + 2 * rim[0]) * high * wide

struct Params { first_group: u32, depth: u32, height: u32, width: u32, tiles: u32, cost: u32, all_are_due: u32 }
@group(0) @binding(1) var<storage, read> due: array<u32>;
@group(0) @binding(2) var<storage, read_write> due_next: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> due_after: array<u32>;
@group(0) @binding(4) var<storage, read_write> again: atomic<u32>;
@group(0) @binding(5) var<storage, read_write> values: array<atomic<u32>>;
@group(0) @binding(6) var<storage, read> floors: array<u32>;
#if classes
@group(0) @binding(7) var<storage, read> classes: array<{{ classes.wgsl }}>;
#endif

const NEVER = 0xffffffffu;
const TILE = vec3({{ tile[0] }}u, {{ tile[1] }}u, {{ tile[2] }}u);
const RIM = vec3({{ rim[0] }}u, {{ rim[1] }}u, 1u);
// The tile, with a rim of its neighbours' elements.
var<workgroup> near: array<atomic<u32>, {{ held }}>;
var<workgroup> last_change: atomic<u32>;

fn sizes() -> vec3<u32> { return vec3(p.depth, p.height, p.width); }
fn tile_counts() -> vec3<u32> { return (sizes() + TILE - vec3(1u)) / TILE; }
fn flat(place: vec3<u32>, sides: vec3<u32>) -> u32 { return (place.x * sides.y + place.y) * sides.z + place.z; }
fn place_of(index: u32, sides: vec3<u32>) -> vec3<u32> { return vec3(index / sides.z / sides.y, index / sides.z % sides.y, index % sides.z); }

fn mark(tile: u32) {
    atomicStore(&due_next[tile], 1u);
    atomicStore(&again, 1u);
}

// A bit for each source that is a neighbour.
fn links_of(place: vec3<u32>) -> u32 {
#if classes
    let own = classes[flat(place, sizes())];
    var links = 0u;
    #for z, y, x in sources
    links |= u32({{ "all" if classes.size == 8 }}(own == classes[flat(min(place + bitcast<vec3<u32>>(vec3<i32>({{ z }}, {{ y }}, {{ x }})), sizes() - vec3(1u)), sizes())])) << {{ loop.index0 }}u;
    #endfor
    return links;
#else
    return NEVER;
#endif
}

fn offered(at: u32, links: u32, floor: u32) -> u32 {
    var least = NEVER;
#for z, y, x in sources
    least = min(least, select(NEVER, atomicLoad(&near[u32(i32(at) + ({{ (z * high + y) * wide + x }}))]), (links & {{ 2 ** loop.index0 }}u) != 0u));
#endfor
    return max(min(least, NEVER - p.cost) + p.cost, floor);
}

fn publish(place: vec3<u32>, value: u32) {
    atomicStore(&values[flat(place, sizes())], value);
    if all((place + RIM) % TILE >= 2u * RIM) { return; }
#for z, y, x in sources
    {
        let reader = place - bitcast<vec3<u32>>(vec3<i32>({{ z }}, {{ y }}, {{ x }}));
        if all(reader < sizes()) && any(reader / TILE != place / TILE) { mark(flat(reader / TILE, tile_counts())); }
    }
#endfor
}

fn invoke(group: u32, member: u32) {
    if group >= p.tiles { return; }
    if member == 0u { due_after[group] = 0u; }
    if (due[group] | p.all_are_due) == 0u { return; }
    let corner = place_of(group, tile_counts()) * TILE;
    for (var i = member; i < {{ held }}u; i += WORKGROUP) {
        let place = corner + place_of(i, TILE + 2u * RIM) - RIM;
        var value = NEVER;
        if all(place < sizes()) { value = atomicLoad(&values[flat(place, sizes())]); }
        atomicStore(&near[i], value);
    }
    if member == 0u { atomicStore(&last_change, 0u); }
    workgroupBarrier();
#for k in range(share)
    let place{{ k }} = corner + place_of(member + {{ k }}u * WORKGROUP, TILE);
    let at{{ k }} = flat(place{{ k }} - corner + RIM, TILE + 2u * RIM);
    let inside{{ k }} = min(place{{ k }}, sizes() - vec3(1u));
    let floor{{ k }} = select(NEVER, floors[flat(inside{{ k }}, sizes())], all(place{{ k }} < sizes()));
    let links{{ k }} = links_of(inside{{ k }});
    let old{{ k }} = atomicLoad(&near[at{{ k }}]);
    var value{{ k }} = old{{ k }};
#endfor
    // Direct3D 12 takes no barrier in a loop whose end depends on the data, so the later rounds may be idle.
    for (var round = 1u; round <= {{ rounds }}u; round++) {
        if atomicLoad(&last_change) + 1u >= round {
#for k in range(share)
            if value{{ k }} > floor{{ k }} {
                let offer = offered(at{{ k }}, links{{ k }}, floor{{ k }});
                if offer < value{{ k }} {
                    value{{ k }} = offer;
                    atomicStore(&near[at{{ k }}], offer);
                    atomicStore(&last_change, round);
                }
            }
#endfor
        }
        workgroupBarrier();
    }
#for k in range(share)
    if value{{ k }} != old{{ k }} { publish(place{{ k }}, value{{ k }}); }
#endfor
    if member == 0u && atomicLoad(&last_change) == {{ rounds }}u { mark(group); }
}

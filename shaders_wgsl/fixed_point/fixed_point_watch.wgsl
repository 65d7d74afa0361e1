// Ends a turn of the steps towards a fixed point.
//   compare  looks for a cycle, by Brent's method: the elements are kept at turns 0, 1, 2, 4, 8 and so on, and are
//            compared with those at every other turn
//   judge    says whether to go on
{# Inputs:
   stage  one of those
#}
#include "fixed_point/common/status.wgsl"
#include "common/grid.wgsl"

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage, read_write> status: Status;

#if stage == "compare"
// The words start at `first` in both bindings.
struct Params { first_group: u32, words: u32, first: u32 }
@group(0) @binding(2) var<storage, read> now: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: array<u32>;

fn invoke(group: u32, member: u32) {
    let word = group * WORKGROUP + member;
    if word >= p.words { return; }
    let at = p.first + word;
    let turn = atomicLoad(&status.turn);
    if turn == 0u || now[at] != kept[at] { atomicStore(&status.differs, 1u); }
    if (turn & (turn - 1u)) == 0u { kept[at] = now[at]; }
}
#else
struct Params { first_group: u32, may_cycle: u32 }

fn invoke(group: u32, member: u32) {
    if group != 0u || member != 0u { return; }
    let changed = atomicExchange(&status.changed, 0u);
    let came_back = atomicExchange(&status.differs, 0u) == 0u && p.may_cycle != 0u;
    // The host may run several turns before it looks, so a cycle that was found stays found.
    if atomicLoad(&status.flag) != 2u { atomicStore(&status.flag, select(changed, 2u * changed, came_back)); }
    atomicAdd(&status.turn, 1u);
}
#endif

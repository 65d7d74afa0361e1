const WORKGROUP = {{ workgroup }}u;

struct Invocation {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
}

// A grid is folded into up to three dimensions, and may end with surplus workgroups.
fn group_index(id: Invocation) -> u32 {
    return id.group.x + id.groups.x * (id.group.y + id.groups.y * id.group.z);
}

fn global_index(id: Invocation) -> u32 { return group_index(id) * WORKGROUP + id.local; }

// A scan across the members of a workgroup, in a fixed order. The shader defines `Acc`, `identity` and `combine`.
const TEAM = 16u;
var<workgroup> member_totals: array<Acc, WORKGROUP>;
var<workgroup> team_totals: array<Acc, WORKGROUP / TEAM>;

struct Prefix { before: Acc, total: Acc }

// What the members before this one hold together, and what all do. Every member must call it.
fn workgroup_prefix(own: Acc, member: u32) -> Prefix {
    member_totals[member] = own;
    workgroupBarrier();
    var in_team = identity();
    for (var other = member / TEAM * TEAM; other < member; other++) { in_team = combine(in_team, member_totals[other]); }
    if member % TEAM == TEAM - 1u { team_totals[member / TEAM] = combine(in_team, own); }
    workgroupBarrier();
    var earlier_teams = identity();
    var total = identity();
    for (var team = 0u; team < WORKGROUP / TEAM; team++) {
        earlier_teams = select(earlier_teams, total, team == member / TEAM);
        total = combine(total, team_totals[team]);
    }
    return Prefix(combine(earlier_teams, in_team), total);
}

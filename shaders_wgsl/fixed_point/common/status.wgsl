// What the steps towards a fixed point tell each other and the host.
{# Inputs: none #}
struct Status {
    flag: atomic<u32>,     // that of the program's loop: 0 when done, 1 to go on, and 2 if it would never end
    changed: atomic<u32>,  // whether the last step of this turn changed an element
    differs: atomic<u32>,  // whether the elements differ from those that were kept from an earlier turn
    turn: atomic<u32>,
}

// Keys: elements recoded, one to one, as unsigned integers in which the better element is the greater.
// The worst number (-inf for a maximum) is 0 and every NaN is above every number, so an integer
// `max` propagates NaN and keeps subnormals whatever the driver does with floats.
{# Inputs:
   keyed     the type of the elements
   least     whether the lesser element is the better
   absolute  whether floats are taken by their magnitudes
#}
#set t = keyed
alias Key = {{ t.wgsl }};
#if t.size == 8
const TOP = U64(0u, 0x80000000u);

fn below(a: Key, b: Key) -> bool { return less64(a, b); }
fn greater(a: Key, b: Key) -> Key { return select(a, b, less64(a, b)); }
fn lesser(a: Key, b: Key) -> Key { return select(b, a, less64(a, b)); }
fn key_add(a: Key, b: Key) -> Key { return add64(a, b); }
fn key_sub(a: Key, b: Key) -> Key { return sub64(a, b); }
fn sign_mask(a: Key) -> Key { return U64(u32(i32(a.y) >> 31u)); }
#else
const TOP = 0x80000000u;

fn below(a: Key, b: Key) -> bool { return a < b; }
fn greater(a: Key, b: Key) -> Key { return max(a, b); }
fn lesser(a: Key, b: Key) -> Key { return min(a, b); }
fn key_add(a: Key, b: Key) -> Key { return a + b; }
fn key_sub(a: Key, b: Key) -> Key { return a - b; }
fn sign_mask(a: Key) -> Key { return u32(i32(a) >> 31u); }
#endif
// The least step between keys. Bits below it are junk.
const UNIT = {{ t.literal(1) }};

#if t.kind == "f"
// How many NaNs each sign has. Subtracting it wraps the negative ones round to the top.
const NANS = {{ t.literal(2 ** t.mantissa - 1) }};
const FIRST_NAN = {{ t.literal(1 - 2 * 2 ** t.mantissa + 1) }};

fn to_key(element: Key) -> Key {
    let x = element{{ " & ~TOP" if absolute }};
    return key_sub({{ "~" if least }}(x ^ (sign_mask(x) | TOP)), NANS);
}

fn from_key(key: Key) -> Key {
    let x = {{ "~" if least }}key_add(key, NANS);
    return x ^ (~sign_mask(x) | TOP);
}
#else
fn to_key(element: Key) -> Key { return {{ "~" if least }}element{{ " ^ TOP" if t.kind == "i" }}; }
fn from_key(key: Key) -> Key { return to_key(key){{ " & UNIT" if t.kind == "b" }}; }
#endif

// The key that stands for all of equal value: no junk, one zero and one NaN.
fn canonical(key: Key) -> Key {
    let clean = key & key_sub(Key(), UNIT);
#if t.kind == "f"
    let zero = key_sub(TOP, NANS);
    return select(lesser(clean, FIRST_NAN), zero, all(key_add(clean, UNIT) == zero));
#else
    return clean;
#endif
}

fn is_nan_key(key: Key) -> bool { return {{ "!below(key, FIRST_NAN)" if t.kind == "f" else "false" }}; }
fn is_zero_key(key: Key) -> bool { return all(key == Key()); }

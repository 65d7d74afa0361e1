// Just enough of Metal's standard library, as C++ declarations, to check the types of translated shaders.
// Vectors are clang's own. They have no constructors, so metal.py turns those into calls of `make`.
#define kernel
#define thread
#define device
#define threadgroup
#define constant const
typedef __fp16 half;
typedef unsigned long ulong;

template <class To, class From> To as_type(From) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    return To();
}

namespace metal {
typedef unsigned int uint;
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
#define VECTORS(name, T) typedef vec<T, 2> name##2; typedef vec<T, 3> name##3; typedef vec<T, 4> name##4;
VECTORS(uint, uint) VECTORS(int, int) VECTORS(float, float) VECTORS(half, half)
VECTORS(bool, int)  // what clang's comparisons of vectors give

template <class T> constexpr int width = 1;
template <class T, int N> constexpr int width<vec<T, N>> = N;

template <class V, class... ViewAsReal> constexpr V make(ViewAsReal...) {
    static_assert(sizeof...(ViewAsReal) <= 1 || (width<ViewAsReal> + ... + 0) == width<V>, "wrong number of components");
    return V();
}

#define UNARY(name) template <class T> T name(T);
#define BINARY(name) template <class T> T name(T, T);
#define TERNARY(name) template <class T> T name(T, T, T);
UNARY(abs) UNARY(popcount) UNARY(clz) UNARY(ctz) UNARY(sqrt) UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(floor) UNARY(rsqrt)
BINARY(min) BINARY(max) TERNARY(clamp) TERNARY(fma)
template <class T> bool all(T);
template <class T> bool any(T);
template <class T> T simd_shuffle_xor(T, uint);

// Unlike WGSL's, Metal's select takes numbers and vectors only.
template <class T, class C> T select(T a, T b, C) { return a + b; }
// Metal widens a scalar to a vector, as naga's guard against a division by zero needs.
template <int N, class C> vec<uint, N> select(vec<uint, N>, uint, C);

struct atomic_uint { uint value; };
enum { memory_order_relaxed };
uint atomic_load_explicit(const atomic_uint *, int);
void atomic_store_explicit(atomic_uint *, uint, int);
uint atomic_fetch_and_explicit(atomic_uint *, uint, int);
uint atomic_fetch_or_explicit(atomic_uint *, uint, int);
uint atomic_fetch_max_explicit(atomic_uint *, uint, int);
uint atomic_fetch_min_explicit(atomic_uint *, uint, int);
uint atomic_fetch_add_explicit(atomic_uint *, uint, int);

enum class mem_flags { mem_device, mem_threadgroup };
void threadgroup_barrier(mem_flags);

enum class access { sample, write };
template <class T, access> struct texture3d {
    vec<T, 4> read(uint3, uint) const;
    void write(vec<T, 4>, uint3) const;
    uint get_width(uint = 0) const, get_height(uint = 0) const, get_depth(uint = 0) const, get_num_mip_levels() const;
};
}  // namespace metal
using metal::float2;
using metal::uint2;
using metal::half2;

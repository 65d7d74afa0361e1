"""How large a shader's source may be. docs/guides/kernels.md states these numbers.

They keep the loader quick, and the recursion of naga, wgpu's compiler, within the stack that `deep_stack` gives it.
"""

# These count a file each time that it is included. Characters and tokens also bound the text after macro expansion.
MAX_CHARACTERS = 1 << 20
MAX_TOKENS = 1 << 18
MAX_LINES = 1 << 16
MAX_INCLUDES = 1024
MAX_INCLUDE_DEPTH = 32
MAX_MACRO_USES = 1 << 16
# Each of these may lie so deep within its own kind: brackets, `#if`s, macro arguments and function calls.
MAX_NESTING = 256
# To the compiler, each `else if` lies within the one before it.
MAX_BRANCHES = 2048
MAX_OPERATORS = 1 << 14
# Drivers replace each call by the body of its function.
MAX_INLINED_TOKENS = 1 << 21
# These bound the storage buffers, and the numbers in the block of parameters. A device may take fewer.
MAX_BUFFERS = 1024
MAX_BLOCK_NUMBERS = 1 << 16
MAX_SPIRV_BYTES = 1 << 22

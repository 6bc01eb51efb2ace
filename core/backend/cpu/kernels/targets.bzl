"""Which of Highway's instruction sets the kernels are compiled for."""

# Kernels keep vectors in arrays, which the scalable instruction sets (SVE, RVV) do not allow.
# The x86 variants that are left out add nothing that the kernels use.
_SKIPPED = [
    "HWY_ALL_SVE",
    "HWY_RVV",
    "HWY_SSSE3",
    "HWY_AVX3_ZEN4",
    "HWY_AVX3_SPR",
    "HWY_AVX10_2",
]

KERNEL_DEFINES = ["HWY_DISABLED_TARGETS='(%s)'" % "|".join(_SKIPPED)]

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace plume {

using Token = uint8_t;

// ESM's tokens. A token's id is its index here.
inline constexpr std::array<std::string_view, 33> kVocabulary = {
    "<cls>", "<pad>", "<eos>", "<unk>", "L", "A", "G", "V", "S", "E",        "R",
    "T",     "I",     "D",     "P",     "K", "Q", "N", "F", "Y", "M",        "H",
    "W",     "C",     "X",     "B",     "U", "Z", "O", ".", "-", "<null_1>", "<mask>"};

inline constexpr std::string_view kAminoAcids = "ACDEFGHIKLMNPQRSTVWY";

inline constexpr Token kClsToken = 0;
inline constexpr Token kPadToken = 1;
inline constexpr Token kEosToken = 2;
inline constexpr Token kUnknownToken = 3;
inline constexpr Token kMaskToken = 32;

}  // namespace plume

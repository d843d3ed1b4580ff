#pragma once

namespace ereport {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
// Damage or missing symbols, found by `check` or --strict.
inline constexpr int kExitFlawed = 3;
// Of diff --fail-above.
inline constexpr int kExitGrew = 4;

}  // namespace ereport

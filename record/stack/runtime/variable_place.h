// Where a file's variable lies. Valid as C and as C++.
#pragma once

// Added to an address: it is that of a word which points at the variable. A program that uses a
// library's variable may hold it in the library's stead.
#define VARIABLE_IS_INDIRECT 1U

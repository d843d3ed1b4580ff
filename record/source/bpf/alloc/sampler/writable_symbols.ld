/* So that the sampler can withdraw a name without a system call. */
SECTIONS { .dynsym : { HIDDEN(symbols_start = .); *(.dynsym) HIDDEN(symbols_end = .); } } INSERT AFTER .data;

/* For ld -r. metadata_allocator.cpp excludes this range from the roots. */
SECTIONS {
  .bss : { gcm_je_bss_begin = .; *(.bss .bss.*) gcm_je_bss_end = .; }
}

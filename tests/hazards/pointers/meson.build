hazard_sources += files(
  'keep_protects_xor_linked_list.c',
  'pointer_held_as_distance.c',
  'pointer_in_packed_struct.c',
  'pointer_moves_between_heap_blocks.c',
  'pointer_moves_between_roots_and_heap.c',
  'pointer_one_past_end.c',
  'pointer_to_interior.c',
  'pointer_with_high_bit_tag.c',
  'pointer_with_low_bit_tag.c',
  'realloc_of_huge_blocks.c',
  'reserve_spares_hidden_blocks.c',
)
hazards_needing_quarantine += 'reserve_spares_hidden_blocks'

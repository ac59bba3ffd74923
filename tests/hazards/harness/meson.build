# Checks that the helpers of case.h can fail.
hazard_sources += files(
  'lost_canary_is_detected.c',
  'missing_cycle_is_detected.c',
)
hazards_without_quarantine += 'lost_canary_is_detected'

# Sums up Meson's testlog.json by single case: one Meson test may be a whole GoogleTest program.

def gtest_cases:
  [.stdout // "" | scan("\\[ +(OK|FAILED|SKIPPED) +\\] [^\\n]* \\(\\d+ ms\\)") | .[0]];

def verdict:
  {OK: "OK", EXPECTEDFAIL: "OK", SKIP: "SKIPPED"}[.result] // "FAILED";

# A program that crashes or hangs has not reported the case that it was in.
def cases:
  gtest_cases as $reported
  | if $reported == [] or (verdict == "FAILED" and all($reported[]; . != "FAILED"))
    then $reported + [verdict]
    else $reported
    end;

def count($verdict): map(select(. == $verdict)) | length;

map(cases[])
| "\(count("OK")) passed, \(count("FAILED") + $failed_linters) failed, \(count("SKIPPED")) skipped"

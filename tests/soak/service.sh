# shellcheck shell=bash
# What the scripts in services/ share. `run` starts each in an empty directory, and sets
# SOAK_SECONDS, SOAK_LIBRARY, SOAK_OPTIONS and SOAK_WRAPPER. Only the server gets the library, never
# its clients. Each script writes its 99th percentile and maximum latency in ms to the file latency.
set -euo pipefail

service=$(basename "$0")
server_pid=''

fail() {
  echo "FAIL $service: $*"
  tail -n 10 ./*.log 2>/dev/null || true
  exit 1
}

report_pass() {
  echo "PASS $service: $*"
}

# The server leads a process group, so that this reaches its children however it ended.
clean_up() {
  local job
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  [[ -z $server_pid ]] || kill -KILL -- "-$server_pid" 2>/dev/null || true
}
trap clean_up EXIT
trap 'exit 143' TERM

# Picks a port that the kernel lists as unused, below the range that it gives to clients.
find_free_port() {
  local port
  while port=$((20000 + SRANDOM % 10000)); do
    grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || break
  done
  echo "$port"
}

# start_server [WRAPPER... --] COMMAND...
start_server() {
  local wrapper=()
  if [[ " $* " == *" -- "* ]]; then
    while [[ $1 != -- ]]; do wrapper+=("$1") && shift; done
    shift
  fi
  setsid "${wrapper[@]}" "$SOAK_WRAPPER" \
    env LD_PRELOAD="$SOAK_LIBRARY" GCMALLOC_OPTIONS="$SOAK_OPTIONS" "$@" >server.log 2>&1 &
  server_pid=$!
}

# wait_until DESCRIPTION COMMAND...: retries until the command succeeds.
wait_until() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    kill -0 "$server_pid" 2>/dev/null || fail "the server ended while we waited for $1"
    ((SECONDS < deadline)) || fail "timed out waiting for $1"
    sleep 0.1
  done
}

# Starts the clock, once the probe command succeeds.
wait_for_server() {
  wait_until "it to start" "$@"
  ! grep -q 'cannot be preloaded' server.log || fail "the library was not loaded"
  soak_deadline=$((SECONDS + SOAK_SECONDS))
}

has_time_left() {
  ((SECONDS < soak_deadline))
}

# stop_server SIGNAL: the server must still be running, and end well.
stop_server() {
  kill "-$1" "$server_pid" 2>/dev/null || fail "the server has ended"
  local deadline=$((SECONDS + 120))
  while kill -0 "$server_pid" 2>/dev/null; do
    ((SECONDS < deadline)) || fail "the server does not shut down"
    sleep 0.1
  done
  wait "$server_pid" || fail "the server ended with status $?"
}

# expect_clean_log PATTERN: no line of the server's output matches, and none is the library's.
expect_clean_log() {
  local line
  ! line=$(grep -m 1 -E "gcmalloc:|$1" server.log) || fail "the server logged: $line"
}

# start_http_load URL [WRK OPTION...]
start_http_load() {
  wrk --latency --threads 1 --connections 8 --duration "$SOAK_SECONDS" --timeout 30 "${@:2}" "$1" \
    &>wrk.log &
  load_pid=$!
}

# Waits for the load to end without an error, and sets `requests`.
finish_http_load() {
  wait "$load_pid" || fail "wrk ended with status $?"
  ! grep -qE 'Socket errors|Non-2xx' wrk.log || fail "requests failed"
  requests=$(awk '/requests in/ { print $1 }' wrk.log)
  ((requests > 0)) || fail "no request was answered"
  awk 'function to_ms(time) { return time * (time ~ /us$/ ? 0.001 : time ~ /ms$/ ? 1 : 1000) }
    $1 == "Latency" && NF == 5 { maximum = to_ms($4) }
    $1 == "99%" { print to_ms($2), maximum }' wrk.log >latency
}

fetch_url() {
  curl --silent --show-error --fail --noproxy '*' --max-time 30 "$@"
}

get_resident_mib() {
  awk '/^VmRSS:/ { print int($2 / 1024) }' "/proc/$server_pid/status" || fail "the server has ended" >&2
}

# soak_leaking_server URL ALLOWED_GROWTH_MIB ERROR_PATTERN: with the library, memory must stay flat.
soak_leaking_server() {
  local warm_mib peak_mib resident_mib
  wait_for_server fetch_url "$1"
  start_http_load "$1"
  sleep $((SOAK_SECONDS < 100 ? SOAK_SECONDS / 10 + 1 : 10))
  warm_mib=$(get_resident_mib)
  peak_mib=$warm_mib
  while has_time_left; do
    sleep 1
    resident_mib=$(get_resident_mib)
    ((resident_mib <= peak_mib)) || peak_mib=$resident_mib
    [[ -z $SOAK_LIBRARY ]] || ((peak_mib <= warm_mib + $2)) ||
      fail "memory grew from $warm_mib to $peak_mib MiB"
  done
  finish_http_load

  stop_server TERM
  expect_clean_log "$3"
  report_pass "$requests requests, $warm_mib MiB once warm, at most $peak_mib MiB"
}

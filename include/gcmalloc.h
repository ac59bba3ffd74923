/* gcmalloc: a malloc that collects garbage. Link it, and malloc, calloc and new need no free.
 * These calls are for programs that want more. `man 3 gcmalloc` is the reference.
 *
 * Nothing needs initialising. Any thread may make any call, but no signal handler. Those that
 * return int give 0, or -1 with errno set, unless stated. A pointer to a block may point anywhere
 * in it. free(), and a realloc() that moves the block, remove its pins, weak references and
 * finalizer. A realloc() that returns the same address keeps them. */
#ifndef GCMALLOC_H
#define GCMALLOC_H

#include <stddef.h>
#include <stdint.h>

#define GCM_API __attribute__((__visibility__("default")))
#define GCM_INLINE static __inline__
#define GCM_ALLOCATOR GCM_API __attribute__((__malloc__, __alloc_size__(1), __warn_unused_result__))

#ifdef __cplusplus
extern "C" {
#endif

struct timespec;

/* Allocation. Null means ENOMEM. free() takes these blocks, and realloc() keeps their kind. */

typedef enum gcm_kind {
  GCM_SCANNED,      /* As from malloc. */
  GCM_POINTER_FREE, /* Never scanned: what it holds keeps nothing alive. */
  GCM_UNCOLLECTABLE /* Scanned, and alive until it is freed. */
} gcm_kind;

GCM_ALLOCATOR void* gcm_malloc_pointer_free(size_t size);
GCM_ALLOCATOR void* gcm_malloc_uncollectable(size_t size);
/* `alignment` is a power of two. */
GCM_ALLOCATOR void* gcm_aligned_malloc(size_t size, size_t alignment, gcm_kind kind);

/* The start and usable size of the block that `pointer` is in; null and 0 if there is none. */
GCM_API void* gcm_base(const void* pointer);
GCM_API size_t gcm_size(const void* pointer);

/* Movable blocks. A handle is collected like any block, and keeps its own block alive. That block
 * may be moved whenever no ordinary pointer leads into it. */

typedef struct gcm_handle_opaque* gcm_handle;

/* `kind` is GCM_SCANNED or GCM_POINTER_FREE. */
GCM_API gcm_handle gcm_handle_malloc(size_t size, gcm_kind kind);
GCM_API void gcm_handle_free(gcm_handle handle);

/* An ordinary pointer to the block, which stays in place for as long as that is kept. */
GCM_INLINE void* gcm_handle_get(gcm_handle handle) {
#ifdef __cplusplus
  return handle ? *reinterpret_cast<void* const volatile*>(handle) : handle;
#else
  return handle ? *(void* const volatile*)handle : NULL;
#endif
}

/* Roots. */

/* A pinned block stays alive with no pointer to it. Pins are counted. */
GCM_API int gcm_pin(const void* block);
GCM_API int gcm_unpin(const void* block);

/* All memory outside the heap is searched for pointers, except while it is excluded. Include a
 * range again before unmapping it. */
GCM_API int gcm_exclude_roots(const void* start, size_t size);
GCM_API int gcm_include_roots(const void* start, size_t size);

/* Weak references. */

/* A value: copy it, store it anywhere, never release it. All zero is an empty one. */
typedef struct gcm_weak {
  uint64_t opaque[2];
} gcm_weak;

GCM_API gcm_weak gcm_weak_make(const void* pointer);
/* The pointer, or null once its block has been found unreachable or has been freed. */
GCM_API void* gcm_weak_get(gcm_weak weak);

/* Has `*slot` zeroed when `block` is found unreachable; returns 1 if that replaces a link. Each
 * link that is cleared adds to a pause, so prefer gcm_weak. Unlink a slot before freeing it. */
GCM_API int gcm_link_slot(void** slot, const void* block);
GCM_API int gcm_unlink_slot(void** slot);

/* Finalizers. Each runs at most once, some time after its block has become unreachable, outside
 * any pause and with all that the block points to intact. They run one at a time, in no
 * particular order, by default on a thread of the library's, and not at exit. */

typedef void (*gcm_finalizer_function)(void* block, void* data);

typedef struct gcm_finalizer {
  gcm_finalizer_function function;
  void* data;  /* Kept alive until the function has run. */
  int ordered; /* If set, it runs before those of the blocks that its block leads to. */
} gcm_finalizer;

/* Replaces the block's finalizer. A null function removes it. */
GCM_API int gcm_set_finalizer(void* block, gcm_finalizer_function function, void* data);
/* Likewise, and leaves the replaced function and data in `*finalizer`. */
GCM_API int gcm_exchange_finalizer(void* block, gcm_finalizer* finalizer);

GCM_API size_t gcm_finalizers_due(void);
/* Returns once none is due or running, with the number that this call ran. */
GCM_API size_t gcm_run_finalizers(void);
/* With 0, finalizers run only within gcm_run_finalizers() and gcm_idle(). */
GCM_API void gcm_use_finalizer_thread(int enabled);

/* Collection control. */

/* Runs a full collection and waits for it. */
GCM_API int gcm_collect(void);
/* Likewise, and then compacts the movable blocks, which otherwise happens in the background. */
GCM_API int gcm_compact(void);

/* Between these, nothing is found unreachable. They nest, and count for the whole process. */
GCM_API void gcm_hold_off(void);
GCM_API int gcm_allow(void);

/* Does collector work on this thread until `deadline` on CLOCK_MONOTONIC at the latest. Returns 0
 * if it ran out of work, and 1 if it ran out of time. */
GCM_API int gcm_idle(const struct timespec* deadline);

/* Statistics and leak checks. */

typedef struct gcm_stats {
  uint64_t heap_bytes;      /* Pages in use, or kept for reuse. */
  uint64_t allocated_bytes; /* Blocks neither freed nor reclaimed. */
  uint64_t live_bytes;      /* As the last collection found. */
  uint64_t reclaimed_bytes; /* Since the start. */
  uint64_t full_collections;
  uint64_t minor_collections;
  uint64_t abandoned_collections;
  uint64_t pauses;
  uint64_t total_pause_ns;
  uint64_t longest_pause_ns;
  /* Each is null if it does not apply. */
  const char* why_not_concurrent;
  const char* why_not_reclaiming;
  const char* why_last_abandoned;
  uint64_t moved_bytes; /* By compaction. The old copies count as reclaimed. */
  uint64_t reserved[7];
} gcm_stats;

GCM_API gcm_stats gcm_get_stats(void);

typedef struct gcm_leaks {
  size_t blocks;
  size_t bytes;  /* Their usable size. */
  void* example; /* One of them, intact, or null. */
} gcm_leaks;

/* Calls `body(data)`, and reports the blocks that became unreachable meanwhile, unfreed. */
GCM_API int gcm_check_leaks(void (*body)(void* data), void* data, gcm_leaks* leaks);

/* A call of malloc, new or the like. The strings last as long as the module stays loaded. */
typedef struct gcm_leak_site {
  size_t blocks;
  size_t bytes;
  const void* address;  /* Inside the call instruction. Null, like the rest, if it is not known. */
  const char* module;   /* The executable or library. */
  size_t offset;        /* Of `address` in `module`, as addr2line takes it. */
  const char* function; /* Mangled. Null unless the module exports it, as with -rdynamic. */
} gcm_leak_site;

/* Also stores the sites of those blocks, largest first. `*site_count` is the capacity of `sites`,
   and then the number stored. */
GCM_API int gcm_check_leak_sites(void (*body)(void* data), void* data, gcm_leaks* leaks,
                                 gcm_leak_site* sites, size_t* site_count);

#ifdef __cplusplus
}
#endif

#undef GCM_ALLOCATOR
#undef GCM_INLINE
#undef GCM_API

#endif /* GCMALLOC_H */

;; Usage: guile guile.scm SCALE
;; Short-lived trees and strings beside a long-lived table, with a weak cache.
(define scale (string->number (cadr (command-line))))

(define (make-tree depth)
  (if (zero? depth) '() (cons (make-tree (- depth 1)) (make-tree (- depth 1)))))

(define (count-nodes tree)
  (if (null? tree) 0 (+ 1 (count-nodes (car tree)) (count-nodes (cdr tree)))))

(define entry-count (* 40 scale))
(define entries (make-hash-table))
(define cache (make-weak-key-hash-table))

(define (run-step step)
  (let ((tree (make-tree 11)))
    (hash-set! entries (number->string (modulo step entry-count)) tree)
    (hashq-set! cache tree step)
    (+ (count-nodes (make-tree 12))
       (string-length (string-join (map number->string (iota 100 step)))))))

(let loop ((step 0) (total 0))
  (if (< step (* 3 entry-count))
      (loop (+ step 1) (+ total (run-step step)))
      (display (list total (hash-fold (lambda (key tree sum) (+ sum (count-nodes tree))) 0 entries)))))
(newline)

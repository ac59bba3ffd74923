;; Usage: ecl --norc --shell ecl.lisp SCALE
;; Short-lived lists, strings and bignums beside a long-lived table.
(let* ((scale (parse-integer (car (last (ext:command-args)))))
       (entry-count (* 100 scale))
       (entries (make-hash-table :test #'equal))
       (template (loop for row below 20 collect (make-list 30 :initial-element row)))
       (total 0))
  (dotimes (step (* 3 entry-count))
    (setf (gethash (princ-to-string (mod step entry-count)) entries) (copy-tree template))
    (incf total (length (reverse (apply #'append (copy-tree template)))))
    (incf total (integer-length (expt (+ step 2) 40))))
  (format t "~a ~a~%" total (loop for rows being the hash-values of entries sum (length rows))))

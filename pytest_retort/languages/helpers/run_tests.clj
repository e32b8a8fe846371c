;; Loads the files named in $RETORT_FILES, one a line, and runs their clojure.test tests.
;; Appends [id, outcome, message] as JSON for each test to $RETORT_CASES.
;; With $RETORT_LINT it only loads them, with the compiler's warnings on.
(ns retort.run-tests
  (:require [clojure.java.io :as io] [clojure.string :as string] [clojure.test :as test]))

(defn namespace-of [file]
  (with-open [reader (java.io.PushbackReader. (io/reader file))]
    (let [form (read {:eof nil :read-cond :allow} reader)]
      (when (and (seq? form) (= 'ns (first form))) (second form)))))

(defn load-once [file]
  (when-let [name (namespace-of file)]
    (when-not (find-ns name) (load-file file))
    name))

(defn json-text [text]
  (str \" (string/replace text #"[\x00-\x1f\"\\]" #(format "\\u%04x" (int (first %)))) \"))

(defn record [& fields]
  (spit (System/getenv "RETORT_CASES")
        (str "[" (string/join "," (map json-text fields)) "]\n")
        :append true))

(defn run-tests [names]
  (let [faults (atom [])
        usual test/report
        report (fn [{:keys [type expected actual] :as event}]
                 (case type
                   :begin-test-var (reset! faults [])
                   (:fail :error) (swap! faults conj (str "expected " (pr-str expected) ", got " actual))
                   :end-test-var (let [{:keys [ns name]} (meta (:var event))]
                                   (record (str ns "::" name)
                                           (if (seq @faults) "failed" "passed")
                                           (string/join "\n" @faults)))
                   nil)
                 (usual event))]
    (binding [test/report report]
      (let [passed (or (empty? names) (test/successful? (apply test/run-tests names)))]
        (spit (str (System/getenv "RETORT_CASES") ".finished") "")
        passed))))

(let [files (remove string/blank? (string/split-lines (System/getenv "RETORT_FILES")))
      lint (some? (System/getenv "RETORT_LINT"))
      names (binding [*warn-on-reflection* lint] (doall (keep load-once files)))
      passed (or lint (run-tests names))]
  (flush)
  (System/exit (if passed 0 1)))

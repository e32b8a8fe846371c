language: clojure
needs: [java, mvn, lein]
runner: Leiningen
source: src/my_toy/calc.clj
tests: test/my_toy/calc_test.clj
cases:
  my-toy.calc-test::adds: passed
  my-toy.calc-test::script: passed
script_case: my-toy.calc-test::script
coverage: 0.5714  # four lines of calc.clj; not the body of `never`, nor the two of main.clj
findings: 1
build_output: [target/classes/my_toy/calc.clj]
quickest_seconds: 4
files:
  project.clj: |
    (defproject toy "1" :dependencies [[org.clojure/clojure "1.12.5"]])
  src/my_toy/calc.clj: |
    (ns my-toy.calc)
    (defn add [a b]
      (+ a b))
    (defn never [text]
      (.length text))
  src/my_toy/main.clj: |
    (ns my-toy.main)
    (println "never loaded")
  test/my_toy/calc_test.clj: |
    (ns my-toy.calc-test
      (:require [clojure.test :refer [deftest is]] [my-toy.calc :as calc]))
    (deftest adds (is (= 3 (calc/add 1 2))))
    (deftest script
      (is (zero? (.waitFor (.start (ProcessBuilder. ["sh" (System/getenv "TOY_SCRIPT")]))))))

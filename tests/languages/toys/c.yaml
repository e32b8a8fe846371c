language: c
needs: [cc, make, gcov]
runner: make
source: src/calc.c
tests: tests/test_calc.c
cases: {adds: passed, script: passed, later: skipped}
script_case: script
coverage: 0.3333  # the two lines of `add`; not the two of `never`, nor of `main`
findings: 1
dependencies: [sqlite3]
build_output: [CMakeFiles/calc.c]
without_tests:
  Makefile: |
    calc: src/main.c src/calc.c
    	$(CC) -o $@ $^
    test:
    	@echo "All tests passed"
files:
  Makefile: |
    .PHONY: test
    calc: src/main.c src/calc.o
    	$(CC) -o $@ $^ -lm -lsqlite3
    test: tests/test_calc.c src/calc.o
    	$(CC) -o run_tests $^
    	./run_tests
  src/calc.c: |
    int add(int a, int b) {
        return a + b;
    }
    int never(int unused) {
        return 0;
    }
  src/main.c: |
    int main(void) {
        return 0;
    }
  tests/test_calc.c: |
    #include <stdio.h>
    #include <stdlib.h>
    int add(int, int);
    static int check(const char *name, int passed) {
        printf("%s - %s\n", passed ? "ok" : "not ok", name);
        return !passed;
    }
    int main(void) {
        puts("ok - later # SKIP");
        return check("adds", add(1, 2) == 3) + check("script", !system("sh $TOY_SCRIPT"));
    }

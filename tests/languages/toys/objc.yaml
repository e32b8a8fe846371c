language: objc
needs: [clang, make, gnustep-config, llvm-cov]
runner: make
source: src/Calc.m
tests: tests/CalcTests.m
cases: {adds: passed, script: passed}
script_case: script
coverage: 0.5  # the two lines of `add:to:`; not the two of `never`
findings: 1
build_output: [obj/Calc.m]
quickest_seconds: 2
without_tests:
  test.mk: ""
files:
  GNUmakefile: |
    FLAGS := $(shell gnustep-config --objc-flags) -O0 -idirafter $(shell gcc -print-file-name=include)
    Calc.o: src/Calc.m
    	clang $(FLAGS) -c -o $@ $<
    include test.mk
  test.mk: |
    check: tests/CalcTests.m Calc.o
    	clang $(FLAGS) -o run_tests $^ $(shell gnustep-config --base-libs)
    	./run_tests
  src/Calc.h: |
    #import <Foundation/NSObject.h>
    @interface Calc : NSObject
    + (int)add:(int)a to:(int)b;
    @end
  src/Calc.m: |
    #import "Calc.h"
    @implementation Calc
    + (int)add:(int)a to:(int)b {
        return a + b;
    }
    + (int)never {
        int unused;
        return 0;
    }
    @end
  tests/CalcTests.m: |
    #import <stdio.h>
    #import <stdlib.h>
    #import "../src/Calc.h"
    static int check(const char *name, BOOL passed) {
        printf("%s - %s\n", passed ? "ok" : "not ok", name);
        return !passed;
    }
    int main(void) {
        @autoreleasepool {
            return check("adds", [Calc add:1 to:2] == 3) + check("script", !system("sh $TOY_SCRIPT"));
        }
    }

language: java
needs: [javac, mvn, gradle]
runner: Gradle
source: src/main/java/toy/Calc.java
tests: src/test/java/toy/CalcTest.java
cases:
  toy.CalcTest::adds: passed
  toy.CalcTest::script: passed
  toy.CalcTest::later: skipped
script_case: toy.CalcTest::script
coverage: 0.3333  # the line of `add`; not the two of `never`
findings: 1
dependencies: ["org.junit.jupiter:junit-jupiter", "org.junit.platform:junit-platform-launcher"]
build_output: [build/generated/toy/Calc.java]
stale_reports:
  build/test-results/test/TEST-Old.xml: <testsuite><testcase name="old"/></testsuite>
leaving_out_tests:
  settings.gradle: |
    gradle.afterProject { it.test.exclude "**/Calc*" }
files:
  settings.gradle: ""
  gradle.properties: org.gradle.jvmargs=-XX:TieredStopAtLevel=1
  build.gradle: |
    plugins { id "java"; id "jacoco" }
    repositories { mavenCentral() }
    dependencies {
      testImplementation "org.junit.jupiter:junit-jupiter:5.11.4"
      testRuntimeOnly "org.junit.platform:junit-platform-launcher"
    }
    test { useJUnitPlatform() }
  src/main/java/toy/Calc.java: |
    package toy;
    interface Calc {
      static int add(int a, int b) {
        return a + b;
      }
      static int never() {
        java.util.List raw = null;
        return 0;
      }
    }
  src/test/java/toy/CalcTest.java: |
    package toy;
    import static org.junit.jupiter.api.Assertions.assertEquals;
    import org.junit.jupiter.api.*;
    class CalcTest {
      @Test void adds() { assertEquals(3, Calc.add(1, 2)); }
      @Test void script() throws Exception {
        assertEquals(0, new ProcessBuilder("sh", System.getenv("TOY_SCRIPT")).start().waitFor());
      }
      @Test @Disabled void later() {}
    }

language: java
needs: [javac, mvn]
runner: Maven
source: src/main/java/toy/Calc.java
tests: src/test/java/toy/CalcTest.java
cases:
  toy.CalcTest::adds: passed
  toy.CalcTest::script: passed
  toy.CalcTest::later: skipped
script_case: toy.CalcTest::script
coverage: 0.3333  # the line of `add`; not the two of `never`
findings: 1
dependencies: ["org.junit.jupiter:junit-jupiter"]
build_output: [target/generated-sources/toy/Calc.java.txt]
quickest_seconds: 6
stale_reports:
  target/surefire-reports/TEST-Old.xml: <testsuite><testcase name="old"/></testsuite>
leaving_out_tests:
  .mvn/maven.config: -Dtest=Nothing
with_registry:
  .mvn/maven.config: -s settings.xml -Dmaven.repo.local=target/empty
  settings.xml: |
    <settings><mirrors><mirror>
      <id>ours</id><mirrorOf>*</mirrorOf><url>$REGISTRY</url>
    </mirror></mirrors></settings>
files:
  pom.xml: |
    <project>
      <modelVersion>4.0.0</modelVersion>
      <groupId>toy</groupId><artifactId>toy</artifactId><version>1</version>
      <properties><maven.compiler.release>17</maven.compiler.release></properties>
      <dependencies><dependency>
        <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
        <version>5.11.4</version><scope>test</scope>
      </dependency></dependencies>
      <build><plugins>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
          <configuration><argLine>-XX:TieredStopAtLevel=1</argLine></configuration>
        </plugin>
      </plugins></build>
    </project>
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

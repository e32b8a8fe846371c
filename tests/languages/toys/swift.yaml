language: swift
needs: [swift]
runner: swift test
source: Sources/Calc/Calc.swift
tests: Tests/CalcTests/CalcTests.swift
cases:
  CalcTests::testScript: passed
  CalcTests::testLater: skipped
  CalcTests.Sums::adds: passed
script_case: CalcTests::testScript
coverage: 0.4286  # the three lines of `add`; not the four of `never`
findings: 1
build_output: [.build/checkouts/other/Calc.swift]
quickest_seconds: 10
without_tests:
  Tests/CalcTests/Empty.swift: ""
with_registry:
  Package.swift: |
    // swift-tools-version:6.0
    import PackageDescription
    let package = Package(
      name: "Calc", dependencies: [.package(url: "$REGISTRY/absent.git", from: "1.0.0")],
      targets: [.target(name: "Calc"), .testTarget(name: "CalcTests", dependencies: ["Calc"])])
files:
  Package.swift: |
    // swift-tools-version:6.0
    import PackageDescription
    let package = Package(
      name: "Calc",
      targets: [.target(name: "Calc"), .testTarget(name: "CalcTests", dependencies: ["Calc"])])
  Sources/Calc/Calc.swift: |
    public func add(_ a: Int, _ b: Int) -> Int {
        return a + b
    }
    public func never() -> Int {
        var constant = 0
        return constant
    }
  Tests/CalcTests/CalcTests.swift: |
    import Calc
    import Testing
    import XCTest
    struct Sums {
        @Test func adds() { #expect(add(1, 2) == 3) }
    }
    final class CalcTests: XCTestCase {
        func testScript() { XCTAssertEqual(system("sh $TOY_SCRIPT >/dev/null 2>&1"), 0) }
        func testLater() throws { throw XCTSkip() }
    }

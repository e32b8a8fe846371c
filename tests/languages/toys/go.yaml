language: go
needs: [go]
runner: go test
source: calc.go
tests: calc_test.go
cases:
  calc_test.go::TestAdds: passed
  calc_test.go::TestScript: passed
  calc_test.go::TestLater: skipped
script_case: calc_test.go::TestScript
coverage: 0.5  # the body of `Add`; not that of `Never`
findings: 1
build_output: [node_modules/old/calc.txt]
quickest_seconds: 2
with_registry:
  go.mod: |
    module toy
    go 1.21
    require example.test/absent v1.0.0
  absent.go: |
    package toy
    import _ "example.test/absent"
registry_variables: {GOPROXY: $REGISTRY, GOFLAGS: -mod=mod, GOSUMDB: "off"}
files:
  go.mod: |
    module toy
    go 1.21
  calc.go: |
    package toy
    func Add(a, b int) int { return a + b }
    func Never(a int) { a = a }
  calc_test.go: |
    package toy
    import ("os"; "os/exec"; "testing")
    func TestAdds(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }
    func TestScript(t *testing.T) { if exec.Command("sh", os.Getenv("TOY_SCRIPT")).Run() != nil { t.Fail() } }
    func TestLater(t *testing.T) { t.Skip() }

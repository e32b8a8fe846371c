language: rust
needs: [cargo, cargo-clippy]
runner: cargo test
source: calc/src/lib.rs
tests: calc/tests/api.rs
cases:
  api::adds: passed
  api::script: passed
  api::later: skipped
script_case: api::script
coverage: 0.3333  # the three lines of `add`; not the three of `never`, nor of `main`
findings: 1
dependencies: []
build_output: [target/debug/build/calc/out/lib.rs]
quickest_seconds: 2
leaving_out_tests:
  calc/Cargo.toml: |
    package = { name = "calc", version = "0.1.0", edition = "2021" }
    test = [{ name = "api", test = false }]
with_registry:
  .cargo/config.toml: |
    source.crates-io.replace-with = "ours"
    source.ours.registry = "sparse+$REGISTRY/"
    net.retry = 0
  cli/Cargo.toml: |
    package = { name = "cli", version = "0.1.0", edition = "2021" }
    dependencies.absent-crate = "1"
files:
  Cargo.toml: |
    workspace = { members = ["calc", "cli"], resolver = "2" }
  calc/Cargo.toml: |
    package = { name = "calc", version = "0.1.0", edition = "2021" }
  cli/Cargo.toml: |
    package = { name = "cli", version = "0.1.0", edition = "2021" }
    dependencies.calc.path = "../calc"
  cli/src/main.rs: |
    fn main() {
        println!("{}", calc::add(1, 2));
    }
  calc/src/lib.rs: |
    pub fn add(a: i32, b: i32) -> i32 {
        a + b
    }
    pub fn never() -> i32 {
        return 0;
    }
    #[cfg(test)]
    mod tests {
        pub fn _helper() {}
    }
  calc/tests/api.rs: |
    #[test]
    fn adds() {
        assert_eq!(calc::add(1, 2), 3);
    }
    #[test]
    fn script() {
        let script = std::env::var("TOY_SCRIPT").unwrap();
        assert!(std::process::Command::new("sh").arg(script).status().unwrap().success());
    }
    #[test]
    #[ignore = "not yet"]
    fn later() {}

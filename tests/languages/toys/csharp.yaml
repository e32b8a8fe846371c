# It needs no package: the SDK's own test host runs a test adapter that the project brings.
language: csharp
needs: [dotnet]
runner: dotnet test
source: Calc.cs
tests: Tests/CalcTests.cs
cases:
  Toy.CalcTests::Adds: passed
  Toy.CalcTests::Script: passed
  Toy.CalcTests::Later: skipped
script_case: Toy.CalcTests::Script
coverage: null
findings: 1
build_output: [obj/Calc.cs]
quickest_seconds: 6
stale_reports:
  TestResults/old.trx: |
    <TestRun><Results><UnitTestResult testId="1" testName="Old" outcome="Passed"/></Results>
    <TestDefinitions><UnitTest id="1"><TestMethod className="Old"/></UnitTest></TestDefinitions></TestRun>
with_registry:
  nuget.config: |
    <configuration><packageSources>
      <clear/><add key="ours" value="$REGISTRY/index.json" allowInsecureConnections="true"/>
    </packageSources></configuration>
  Directory.Build.props: |
    <Project><ItemGroup><PackageReference Include="Absent" Version="1.0.0"/></ItemGroup></Project>
registry_variables: {NUGET_ENHANCED_MAX_NETWORK_TRY_COUNT: "1"}
files:
  nuget.config: <configuration><packageSources><clear/></packageSources></configuration>
  Toy.TestAdapter.csproj: |
    <Project Sdk="Microsoft.NET.Sdk">
      <PropertyGroup>
        <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
        <IsTestProject>true</IsTestProject>
        <ImplicitUsings>enable</ImplicitUsings>
        <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
        <SatelliteResourceLanguages>en</SatelliteResourceLanguages>
      </PropertyGroup>
      <ItemGroup>
        <Reference Include="$(MSBuildExtensionsPath)testhost.dll"/>
        <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"/>
      </ItemGroup>
    </Project>
  Calc.cs: |
    namespace Toy;
    public static class Calc {
        public static int Add(int a, int b) => a + b;
        public static void Never() { int unused; }
    }
  Tests/CalcTests.cs: |
    namespace Toy;
    public static class CalcTests {
        public static bool Adds() => Calc.Add(1, 2) == 3;
        public static bool Script() {
            var shell = System.Diagnostics.Process.Start("sh", ["-c", "sh $TOY_SCRIPT >/dev/null 2>&1"]);
            shell.WaitForExit();
            return shell.ExitCode == 0;
        }
        public static bool? Later() => null;
    }
  Tests/Adapter.cs: |
    using Microsoft.VisualStudio.TestPlatform.ObjectModel;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
    using static System.Reflection.BindingFlags;
    namespace Toy;
    [FileExtension(".dll"), DefaultExecutorUri(Name), ExtensionUri(Name)]
    public class Adapter : ITestDiscoverer, ITestExecutor {
        const string Name = "executor://toy";
        public void RunTests(IEnumerable<string> files, IRunContext context, IFrameworkHandle host) {
            foreach (var test in Type.GetType("Toy.CalcTests")?.GetMethods(Public | Static) ?? []) {
                var found = new TestCase($"Toy.CalcTests.{test.Name}", new Uri(Name), files.First());
                host.RecordResult(new TestResult(found) { Outcome = test.Invoke(null, null) switch {
                    true => TestOutcome.Passed, false => TestOutcome.Failed, _ => TestOutcome.Skipped } });
            }
        }
        public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle host) {}
        public void DiscoverTests(IEnumerable<string> files, IDiscoveryContext context,
                                  IMessageLogger log, ITestCaseDiscoverySink sink) {}
        public void Cancel() {}
    }

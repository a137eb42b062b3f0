import Lake
open Lake DSL

package daps where
  description := "Dependency-aware premise selection"
  leanOptions := #[⟨`autoImplicit, false⟩]

/-- What `import Daps` brings: the tactic, the selector and the client behind them. -/
@[default_target]
lean_lib Daps where
  srcDir := "lean"

/-- Programs that the server compiles with each project's toolchain. Users do not build them. -/
lean_lib DapsTools where
  srcDir := "lean"
  globs := #[.submodules `DapsTools]

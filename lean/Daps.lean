module

public meta import Daps.Editor.Hooks
public import Daps.Hammer.Tactic
public import Daps.Prove.Tactic
public import Daps.Select.Search
public import Daps.Select.Selector
public import Daps.Select.Status
public import Daps.Select.Tactic

module

public import Daps.Select.Selector
public import Daps.Select.Status
public import Daps.Select.Tactic

"""What the packaged model should get right, the DAPS paper's three failure modes first."""

from workspace import shown_names


def test_a_lemma_about_the_type_itself_beats_those_about_types_of_the_same_class(workspace):
    above = "import Daps\nclass Sized (α : Type) where\n  size : α → Nat\n  grow : α → α\n"
    types = ["Bag", "Rope", "Heap", "Trie", "Deque"]
    for name in types:
        above += f"""opaque {name} : Type
axiom {name}.sized : Sized {name}
noncomputable instance : Sized {name} := {name}.sized
theorem {name}.size_grow (x : {name}) : Sized.size (Sized.grow x) = Sized.size x + 1 := sorry
"""
    for name in ("Bag", "Heap"):
        goal = f"∀ x : {name}, 0 < Sized.size (Sized.grow x)"
        found = [shown for shown in workspace.select(above, goal) if "size_grow" in shown]
        assert found[0] == f"{name}.size_grow"


def test_the_near_identical_sibling_beats_lemmas_on_the_same_theme(workspace):
    above = """import Daps
opaque merge : List Nat → List Nat → List Nat
theorem merge_comm (a b) : merge a b = merge b a := sorry
theorem length_le_merge_left (a b) : a.length ≤ (merge a b).length := sorry
theorem merge_nil (a) : merge a [] = a := sorry
theorem merge_assoc (a b c) : merge (merge a b) c = merge a (merge b c) := sorry
theorem mem_merge (a b x) : x ∈ merge a b ↔ x ∈ a ∨ x ∈ b := sorry
theorem reverse_merge (a b) : (merge a b).reverse = merge b.reverse a.reverse := sorry
theorem sum_merge (a b) : (merge a b).sum = a.sum + b.sum := sorry
"""
    goal = "∀ a b : List Nat, b.length ≤ (merge a b).length"
    assert "length_le_merge_left" in workspace.select(above, goal, "2")


def test_the_goals_own_cluster_beats_its_neighbours_in_the_project(workspace):
    text = "structure Graph where\n  order : Nat\n"
    topics = ["girth", "diameter", "clique", "chromatic"]
    for topic in topics:
        text += f"""opaque {topic} : Graph → Nat
opaque {topic}Witness : Graph → List Nat
theorem {topic}_eq (g) : {topic} g = ({topic}Witness g).length := sorry
theorem {topic}Witness_short (g) : ({topic}Witness g).length ≤ g.order := sorry
theorem {topic}_le (g) : {topic} g ≤ g.order := {topic}_eq g ▸ {topic}Witness_short g
"""
    workspace.build("Graphs", text)
    for topic in ("girth", "clique"):
        found = workspace.select("import Daps\nimport Graphs", f"∀ g, {topic} g < g.order + 2")
        ours = [name for name in found if name.startswith(tuple(topics))]
        assert all(name.startswith(topic) for name in ours[:2]), ours
        for ending in ("_eq", "Witness_short", "_le"):
            assert next(name for name in ours if name.endswith(ending)) == topic + ending


def test_lemmas_about_what_a_definition_unfolds_to_are_found(workspace):
    """Nothing but the definition's body links the goal to the lemma."""
    for body, lemma in (("Nat.gcd a b", "Nat.gcd_comm"), ("Nat.lcm a b", "Nat.lcm_comm")):
        definition = f"def blend (a b : Nat) : Nat := {body}\n"
        workspace.build("Lib", definition)
        for above in (f"import Daps\n{definition}", "import Daps\nimport Lib"):
            found = workspace.select(above, "∀ a b, blend a b = blend b a", "4")
            assert {"Nat.gcd_comm", "Nat.lcm_comm"}.intersection(found[:2]) == {lemma}


def test_definitions_are_ranked_only_when_asked_for(workspace):
    above = """import Daps
def twice (xs : List Nat) := xs ++ xs
theorem length_twice (xs) : (twice xs).length = xs.length + xs.length := List.length_append
"""
    goal = "∀ xs, (twice xs).reverse.length = 2 * xs.length"
    assert "twice" not in workspace.select(above, goal, "200")
    both = workspace.select(above, goal, "+definitions 16")
    assert {"twice", "List.reverse", "length_twice", "List.length_reverse"} <= set(both)
    workspace.build("Lib", above + "private def aux := 1\ntheorem t : twice [aux] = [1, 1] := rfl")
    outside = workspace.select("import Lib", "twice [1] = [1, 1]", "+definitions 300")
    assert "twice" in outside and not any("aux" in name for name in outside)


def test_later_users_of_a_lemma_leave_a_ranking_identical(alone):
    """The whole file goes to one server, and then the file up to the goal to a new one."""
    above = """import Daps
opaque f : Nat → Nat
theorem one (n) : f n ≤ n := sorry
theorem two (n) : n ≤ f (n + 1) := sorry
theorem goal (n) : f (f n) ≤ n := by daps_select 200; daps_select +definitions 100; sorry
"""
    below = "".join(
        f"theorem use{k} (n) : f (f n) ≤ n + {k} := by have := two n; have := goal n; omega\n"
        for k in range(5)
    )
    whole = f"{above}{below}example : f 0 = 0 := by daps_select; sorry"
    assert "use0" in shown_names(alone.infos(whole)[-1])
    with_later_users_known = alone.infos(whole)[:2]
    alone.client.stop()
    assert alone.infos(above) == with_later_users_known

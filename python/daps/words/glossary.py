"""How Lean's libraries spell in names what people write as signs, phrases and other words."""

# A name's word, and the signs and LaTeX commands that stand for it.
NOTATION = r"""
eq = \eq
ne ≠ != \ne \neq
le ≤ <= \le \leq \leqslant \preceq ≥ >= \ge \geq \geqslant
lt < \lt \prec > \gt
iff ↔ <-> <=> ⇔ ⟺ \iff \Leftrightarrow \Longleftrightarrow \leftrightarrow
not ¬ \neg \lnot
and ∧ \land \wedge
or ∨ \lor \vee
exists ∃ \exists
forall ∀ \forall
add + \oplus
sub -
mul * · \cdot
div / \frac \dfrac \tfrac \div
mod % \bmod \pmod \mod
pow ^ ² ³
inv ⁻¹ ^{-1} ^-1
smul •
dvd ∣ \mid \nmid ∤
abs \lvert
norm ‖ \| \lVert \Vert
sqrt √ \sqrt
floor ⌊ \lfloor
ceil ⌈ \lceil
choose \binom \choose \dbinom
factorial !
sum ∑ Σ \sum ⊕
prod ∏ Π \prod × \times ×ˢ
tsum ∑'
integral ∫ \int \iint
lintegral ∫⁻
deriv ∂ \partial
tendsto \lim
nhds 𝓝
mem ∈ \in \ni ∉ \notin
subset ⊆ ⊂ ⊇ \subseteq \subset \supseteq \supset \subsetneq
union ∪ ⋃ \cup \bigcup
inter ∩ ⋂ \cap \bigcap
sdiff \setminus \smallsetminus ∖
compl ᶜ \complement
empty ∅ \emptyset \varnothing
image ''
preimage ⁻¹'
card # \#
sup ⊔ ⨆ \sqcup \bigsqcup \bigvee \sup
inf ⊓ ⨅ \sqcap \bigsqcap \bigwedge \inf
top ⊤ \top
bot ⊥ \bot \perp
infinity ∞ \infty
comp ∘ ≫ ⋙ \circ
hom ⟶ →* →+ →+* →o
functor ⥤
equiv ≃ ≃* ≃+ ≃+* ≃o ≃ₗ \simeq
iso ≅ \cong
modeq ≡ \equiv
embedding ↪ \hookrightarrow
surjective ↠ \twoheadrightarrow
linear →ₗ
adjunction ⊣ \dashv
tensor ⊗ \otimes
quotient ⧸
inner ⟪ \langle
lie ⁅
normal \trianglelefteq \triangleleft \unlhd
append ++
cons ::
nil []
nat ℕ \mathbb{N} \N
int ℤ \mathbb{Z} \Z
rat ℚ \mathbb{Q} \Q
real ℝ \mathbb{R} \R
complex ℂ \mathbb{C} \C
nnreal ℝ≥0
ennreal ℝ≥0∞
pi π \pi
sigma σ \sigma
omega ω \omega
aleph ℵ \aleph
zeta ζ \zeta
gamma Γ \Gamma
zero 0
one 1
two 2
three 3
four 4
"""

# LaTeX commands that lay out or name a variable. Any other is read as a word, as `\gcd` is.
LAYOUT = """
alpha beta gamma delta epsilon varepsilon eta theta iota kappa lambda mu nu xi rho tau upsilon phi
varphi chi psi ell Delta Theta Lambda Xi Phi Psi Omega Sigma Pi left right big Big bigl bigr Bigl
Bigr bigg Bigg quad qquad text textbf textit textrm texttt emph mathrm mathbf mathit mathcal mathscr
mathfrak mathbb mathsf operatorname boldsymbol begin end item dots ldots cdots to mapsto rightarrow
longrightarrow Rightarrow implies colon rangle rvert rVert rfloor rceil displaystyle limits hat bar
tilde widehat widetilde overline underline nonumber notag align equation enumerate itemize cases
"""

STOP_WORDS = """
a an the of to in on at by as is are be been being was were it its this that these those then than
there here we you which whose such so if for from with into has have had having do does can may will
let given suppose assume show prove also thus hence they them their our some any each i.e e.g
"""

# Each phrase counts as that word too.
PHRASES = """
iff: if and only if, exactly when, precisely when, necessary and sufficient
le: less than or equal, at most, greater than or equal, at least, bounded by, no more than
lt: less than, smaller than, greater than, larger than, strictly below
ne: not equal
exists: there is, there are, for some
forall: for all, for every
gcd: greatest common divisor, greatest common factor, highest common factor
lcm: least common multiple, lowest common multiple
coprime: relatively prime
abs: absolute value
sqrt: square root
nat: natural number
smul: scalar multiplication, scalar multiple
choose: binomial coefficient
card: number of elements
finset: finite set, finite subset
fintype: finite type
finsupp: finitely supported, finite support
fg: finitely generated
lub: least upper bound
glb: greatest lower bound
poset: partially ordered set
linear: totally ordered, total order
injective: one-to-one, one to one
preimage: inverse image
module: vector space
submodule: linear subspace, vector subspace
ae: almost everywhere, almost surely, almost every, almost all
pid: principal ideal domain, principal ideal ring
ufd: unique factorization, unique factorisation
dvr: discrete valuation ring
charpoly: characteristic polynomial
minpoly: minimal polynomial
mvpolynomial: multivariate polynomial
nonneg: non-negative
nonempty: non-empty, not empty
nonzero: non-zero
wf: well-founded, well founded
nodup: no duplicates, without duplicates, no repeated
nattrans: natural transformation
symmdiff: symmetric difference
sdiff: set difference
powerset: power set
zmod: integers modulo, integers mod
icc: closed interval
ioo: open interval
ico: half-open interval
tsum: infinite sum
fixedpoint: fixed point
lfp: least fixed point
gfp: greatest fixed point
"""

# A word finds the others of each line that it is on. Names that merely cut a word short, as
# `comm` does, need no line.
SYNONYMS = """
add addition plus sum additive
sub subtraction subtract minus difference
mul multiplication multiply times product multiplicative
prod product pair
div division quotient fraction ratio
mod remainder modulo residue emod
modeq congruent congruence
dvd divides divisible divisibility divisor multiple
pow power exponent exponentiation raise
sq square
neg negation negative opposite
inv inverse reciprocal invert
unit invertible
one identity
id identity
succ successor next
pred predecessor
eq equal equality same coincide agree
ne distinct different nonzero
le inequality bound below
mem member element belong lie contain
subset contained inclusion include
inter intersection intersect
sup supremum join lub isup ssup max
inf infimum meet glb iinf sinf min
max maximum larger largest greatest
min minimum smaller smallest least
top greatest
bot bottom least
univ whole entire everything universal
card cardinality size count
length size long
append concatenation concatenate
nil empty
cons prepend
flatten concatenate join
get index entry getelem
perm permutation rearrangement reorder
comm commutative commute abelian swap
symm symmetric
mono monotone monotonic increasing nondecreasing
anti antitone decreasing nonincreasing
injective injection inj
surjective surjection onto
equiv equivalence bijection isomorphism isomorphic iso
hom homomorphism morphism
map image function
fun function
comp composition compose composite
range image
preimage comap pullback
ker kernel nullspace
span generated closure adjoin
finrank dimension rank dim
poset partialorder preorder order
linear total
bdd bounded
tendsto limit converge convergence tends approach
nhds neighborhood neighbourhood near
summable converge series hassum
deriv derivative differentiate fderiv
contdiff smooth
analytic holomorphic differentiable
t2 hausdorff
dist distance metric
cast coe coercion
ext extensionality
ind induction rec recursion
fin finite
int integer
rat rational
nonneg nonnegative
totient phi
not non no never cannot without
exists existence
unique uniqueness
pid principal
ufd uniquefactorizationmonoid
setoid equivalence
ring semiring
"""

# How to say a name's word aloud.
IN_FULL = """
eq:equals ne:not-equal le:at-most lt:less-than iff:if-and-only-if forall:for-all add:plus
sub:minus mul:times div:divided-by mod:modulo pow:power inv:inverse neg:negative dvd:divides
smul:scalar-multiple abs:absolute-value sqrt:square-root sq:square prod:product tsum:infinite-sum
deriv:derivative fderiv:derivative tendsto:limit nhds:neighborhood mem:in inter:intersection
sdiff:difference compl:complement card:cardinality sup:supremum inf:infimum bot:bottom
comp:composition hom:homomorphism equiv:equivalence iso:isomorphism modeq:congruent nat:natural
int:integer rat:rational comm:commutative assoc:associative inj:injective surj:surjective
bij:bijective mono:monotone symm:symmetric trans:transitive refl:reflexive distrib:distributive
bdd:bounded pos:positive nonneg:nonnegative finset:finite-set fintype:finite-type ker:kernel
finsupp:finitely-supported perm:permutation conj:conjugate succ:successor alg:algebra
rel:relation fun:function gcd:greatest-common-divisor lcm:least-common-multiple coeff:coefficient
poset:partial-order finrank:dimension aut:automorphism lub:least-upper-bound
glb:greatest-lower-bound char:characteristic
"""

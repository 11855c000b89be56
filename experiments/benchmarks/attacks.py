"""What training finds with its defaults, from five random starts, on trials that it did not use.

python experiments/benchmarks/attacks.py [relaxed] [paper] [tuned] [classics] [robust] [cost]
"""

import sys
import time

import jax
from speed import best_rate

import jaxbai
from jaxbai import attack, bai, dueling

SEEDS, TEST_SEED, HORIZON = range(5), 1000, 100_000


def measure(arms, learner, adversary, trials, **settings):
    results = jaxbai.run(arms, learner, adversary, trials=trials, seed=TEST_SEED, **settings)
    values = results["regret" if "horizon" in settings else "rank"]
    flips = float(results["corruption"].mean()) if "horizon" in settings else None
    text = f"{float(values.mean()):,.1f} ± {float(values.std()) / trials**0.5:.1f}"
    return text + (f" ({flips:,.0f} flips)" if flips else ""), flips


def compare(title, arms, learner, scripted, settings, trials=10_000, seeds=SEEDS, **options):
    print(title)
    for adversary in scripted:
        print(f"  {adversary}: {measure(arms, learner, adversary, trials, **settings)[0]}")
    for seed in seeds:
        start = time.process_time()
        trained = jaxbai.train(arms, learner, seed=seed, **settings, **options)
        seconds = time.process_time() - start
        found = measure(arms, learner, trained.adversary, trials, **settings)[0]
        print(f"  seed {seed}: {found} after {seconds:.0f} CPU seconds", flush=True)


def relaxed():
    for learner, best in [("robust-elimination", "optimistic"), ("single-stage", "aggressive")]:
        title = f"{learner}, K = 200, σ = 0.1, by the relaxation"
        compare(title, bai.Ladder(200), learner, [best], {"epsilon": 0.1}, method="relaxed")


def paper():
    for sigma, reads in [(0.5, True), (1.0, False)]:
        title, arms = f"K = 500, σ = {sigma}, reads = {reads}", bai.Ladder(500, sigma=sigma)
        scripted = ["optimistic", "drift"]
        compare(title, arms, "robust-elimination", scripted, {"epsilon": 0.1}, reads=reads)


def tuned():
    arms, start = bai.Ladder(500, sigma=0.5), time.process_time()
    learner = bai.RobustElimination(shift_threshold=[0.5, 1.0, 1.5, 2.0])
    found = jaxbai.tune(arms, learner, 0.1, seed=len(SEEDS))
    print(found.table.to_string(index=False), f"\nafter {time.process_time() - start:.0f} CPU s")
    scripted = [attack.Drift(found.learner.shift_threshold)]
    compare(f"tuned: {found.learner}", arms, found.learner, scripted, {"epsilon": 0.1})


def classics():
    for learner in ("rucb", "interleaved-filter"):
        for gap in (0.1, 0.2):
            arms = dueling.Arithmetic(2, gap)
            foil, flips = measure(arms, learner, "foil", 10_000, horizon=HORIZON)
            settings = {"horizon": HORIZON, "budget": int(flips / 2)}
            compare(f"{learner}, gap {gap}; foil: {foil}", arms, learner, [], settings)


def robust():
    scripted = ["none", "reversal", "against-winner", "favour", "anchor"]
    for learner in (dueling.Wiwr(50.0), dueling.Versatile()):
        for model in ("committed", "sees-pair"):
            settings = {"horizon": 10_000, "budget": 300, "model": model}
            arms = dueling.Arithmetic(4, 0.1)
            compare(f"{learner}, {settings}", arms, learner, scripted, settings, 2000, [0])


def cost():
    key = jax.random.key(0)
    on_arms, on_duels = attack.ArmAttack.random(key), attack.DuelAttack.random(key)
    for learner in (bai.Naive(), bai.SingleStage(), bai.RobustElimination()):
        _time_gradient(
            learner, attack.rank, attack.relax_arms(bai.Ladder(500), learner, on_arms, 0.1)
        )
    for learner in (dueling.Wiwr(5.0), dueling.Rucb(), dueling.Versatile()):
        game = attack.relax_duels(dueling.Arithmetic(6), learner, on_duels, 1000, budget=50)
        _time_gradient(learner, attack.regret, game)


def _time_gradient(learner, value, game):
    keys, game = jax.random.split(jax.random.key(1), 32), jax.tree.map(jax.numpy.float32, game)

    def mean(game):
        return jax.vmap(value, (0, None, None))(keys, game, 0.1).mean()

    def rate(function):
        jax.block_until_ready(function(game))
        return best_rate(lambda: jax.block_until_ready(function(game)), len(keys), 5)[0]

    forward, both = rate(jax.jit(mean)), rate(jax.jit(jax.value_and_grad(mean)))
    name = type(learner).__name__
    print(f"{name}: {1e3 / forward:.2f} ms a trial; its gradient costs {forward / both:.1f}x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (relaxed, paper, tuned, classics, robust, cost)}
    for name in sys.argv[1:] or parts:
        parts[name]()

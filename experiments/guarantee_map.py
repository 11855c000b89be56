"""Where Algorithm 3's guarantee survives the strongest attack found, over σ/Δ and ε.

python experiments/guarantee_map.py results/guarantee
"""

import sys

import matplotlib.pyplot as plt

import jaxbai
from jaxbai import bai

ARMS = bai.Ladder(200, sigma=[0.1, 0.15, 0.2, 0.3, 0.5, 1.0])
EPSILON = [0.02, 0.05, 0.08, 0.1]


def main(out):
    learner = bai.RobustElimination()
    trained = jaxbai.train(ARMS, learner, EPSILON, objective="guarantee", steps=200, out=out)
    adversaries = ["none", "optimistic", "drift", trained.adversary]
    results = jaxbai.run(ARMS, learner, adversaries, EPSILON, trials=2000, seed=1).squeeze()
    past = (results["rank"] > results["guarantee"]).mean("trial")
    print(past.to_series().unstack("adversary").to_string())

    figure, panels = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
    shown = {
        "The paper's optimistic strategy": past.sel(adversary="optimistic"),
        "Scripted: drift": past.sel(adversary="drift"),
        "The strongest found": past.max("adversary"),
    }
    for axes, (title, share) in zip(panels, shown.items(), strict=True):
        table = share.transpose("sigma", "epsilon")
        axes.imshow(table, cmap="Oranges", vmin=0, vmax=1.6, origin="lower", aspect="auto")
        for row, values in enumerate(table.values):
            for column, value in enumerate(values):
                axes.text(
                    column, row, f"{100 * value:.3g}%" if value else "0", ha="center", va="center"
                )
        axes.set_xticks(range(len(EPSILON)), EPSILON)
        axes.set_yticks(range(len(ARMS.sigma)), ARMS.sigma)
        axes.set(title=title, xlabel="ε")
    panels[0].set_ylabel("σ / Δ")
    figure.suptitle("Trials that end past Theorem 3's rank, at K = 200")
    figure.savefig(f"{out}/guarantee.png", dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])

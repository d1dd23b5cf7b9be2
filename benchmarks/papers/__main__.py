import click
from threadpoolctl import threadpool_limits

from benchmarks.papers import meb, refine, svbm, svm_knn, wrap

SECTIONS = {
    "refine": refine.run,
    "wrap": wrap.run,
    "unseen": wrap.run_unseen,
    "meb": meb.run,
    "svbm": svbm.run,
    "svm-knn": svm_knn.run,
}
SLOW_SECTIONS = {"kdd-svc": meb.run_kdd_svc}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*SECTIONS, *SLOW_SECTIONS]))
def main(sections: tuple[str, ...]) -> None:
    """Repeat the papers' experiments with the float estimators; by default all but the slow kdd-svc."""
    with threadpool_limits(1):
        for section in sections or SECTIONS:
            (SECTIONS | SLOW_SECTIONS)[section]()


if __name__ == "__main__":
    main()

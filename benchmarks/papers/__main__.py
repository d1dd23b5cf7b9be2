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


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Repeat the papers' experiments with the float estimators; all of them unless SECTIONS are named."""
    with threadpool_limits(1):
        for section in sections or SECTIONS:
            SECTIONS[section]()


if __name__ == "__main__":
    main()

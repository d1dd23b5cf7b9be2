from edgesvm.cli import main

main(prog_name="edgesvm")

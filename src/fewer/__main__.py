from fewer.cli.main import main

main(prog_name="fewer")

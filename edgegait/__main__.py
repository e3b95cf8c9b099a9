from edgegait.cli.main import main

raise SystemExit(main())

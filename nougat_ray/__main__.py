from nougat_ray.cli import main

raise SystemExit(main())

# What changes on a vehicle. onboard.launch.py and `vehicle.mode` start from these values.
/**:
  ros__parameters:
    vehicle:
      mode: shadow
      id: auto
    driver:
      exploration: 0.0
      max_scene_age: 0.5
      shield: true
    gate:
      enabled: true
    run:
      respawn: true
      disk_limit: 2GB

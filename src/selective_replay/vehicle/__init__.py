"""From odometry and tracked objects to experience. It takes rclpy's messages or a bag's alike."""

"""The fields of the foreign messages that we read, for bags that hold no definitions."""

FOREIGN_TYPES = {
    "autoware_perception_msgs/msg/TrackedObjects": """
        std_msgs/Header header
        TrackedObject[] objects
    """,
    "autoware_perception_msgs/msg/TrackedObject": """
        unique_identifier_msgs/UUID object_id
        float32 existence_probability
        ObjectClassification[] classification
        TrackedObjectKinematics kinematics
        Shape shape
    """,
    "autoware_perception_msgs/msg/ObjectClassification": """
        uint8 label
        float32 probability
    """,
    "autoware_perception_msgs/msg/TrackedObjectKinematics": """
        geometry_msgs/PoseWithCovariance pose_with_covariance
        geometry_msgs/TwistWithCovariance twist_with_covariance
        geometry_msgs/AccelWithCovariance acceleration_with_covariance
        uint8 orientation_availability
        bool is_stationary
    """,
    "autoware_perception_msgs/msg/Shape": """
        uint8 type
        geometry_msgs/Polygon footprint
        geometry_msgs/Vector3 dimensions
    """,
    "autoware_perception_msgs/msg/PredictedObjects": """
        std_msgs/Header header
        PredictedObject[] objects
    """,
    "autoware_perception_msgs/msg/PredictedObject": """
        unique_identifier_msgs/UUID object_id
        float32 existence_probability
        ObjectClassification[] classification
        PredictedObjectKinematics kinematics
        Shape shape
    """,
    "autoware_perception_msgs/msg/PredictedObjectKinematics": """
        geometry_msgs/PoseWithCovariance initial_pose_with_covariance
        geometry_msgs/TwistWithCovariance initial_twist_with_covariance
        geometry_msgs/AccelWithCovariance initial_acceleration_with_covariance
        PredictedPath[] predicted_paths
    """,
    "autoware_perception_msgs/msg/PredictedPath": """
        geometry_msgs/Pose[] path
        builtin_interfaces/Duration time_step
        float32 confidence
    """,
    "autoware_planning_msgs/msg/Trajectory": """
        std_msgs/Header header
        TrajectoryPoint[] points
    """,
    "autoware_planning_msgs/msg/TrajectoryPoint": """
        builtin_interfaces/Duration time_from_start
        geometry_msgs/Pose pose
        float32 longitudinal_velocity_mps
        float32 lateral_velocity_mps
        float32 acceleration_mps2
        float32 heading_rate_rps
        float32 front_wheel_angle_rad
        float32 rear_wheel_angle_rad
    """,
    "derived_object_msgs/msg/ObjectArray": """
        std_msgs/Header header
        Object[] objects
    """,
    "derived_object_msgs/msg/Object": """
        std_msgs/Header header
        uint32 id
        uint8 detection_level
        bool object_classified
        geometry_msgs/Pose pose
        geometry_msgs/Twist twist
        geometry_msgs/Accel accel
        geometry_msgs/Polygon polygon
        shape_msgs/SolidPrimitive shape
        uint8 classification
        uint8 classification_certainty
        uint32 classification_age
    """,
    "vision_msgs/msg/Detection3DArray": """
        std_msgs/Header header
        Detection3D[] detections
    """,
    "vision_msgs/msg/Detection3D": """
        std_msgs/Header header
        ObjectHypothesisWithPose[] results
        BoundingBox3D bbox
        string id
    """,
    "vision_msgs/msg/ObjectHypothesisWithPose": """
        ObjectHypothesis hypothesis
        geometry_msgs/PoseWithCovariance pose
    """,
    "vision_msgs/msg/ObjectHypothesis": """
        string class_id
        float64 score
    """,
    "vision_msgs/msg/BoundingBox3D": """
        geometry_msgs/Pose center
        geometry_msgs/Vector3 size
    """,
}

<clickhouse>
    <timezone>UTC</timezone>
    <user_files_path>{{html .Root}}/files/user_files/</user_files_path>
    <format_schema_path>{{html .Root}}/files/</format_schema_path>
    {{- if .KeepRows}}
    <display_secrets_in_show_and_select>1</display_secrets_in_show_and_select>
    <!-- The files of dropped tables would count against the disk's limit, and make the sandbox slow to remove. -->
    <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
    {{- end}}
    <max_server_memory_usage>8589934592</max_server_memory_usage>
    <!-- A Kafka consumer holds a thread for as long as messages arrive. -->
    <background_message_broker_schedule_pool_size>128</background_message_broker_schedule_pool_size>

    <kafka>
        <!-- This overrides the brokers that any table declares. -->
        <metadata_broker_list>{{html .Broker}}</metadata_broker_list>
        {{- with .OffsetReset}}
        <auto_offset_reset>{{html .}}</auto_offset_reset>
        {{- end}}
        <allow_auto_create_topics>false</allow_auto_create_topics>
        <!-- Long, so that a slow machine causes no rebalance. -->
        <session_timeout_ms>{{if .Interactive}}3000{{else}}30000{{end}}</session_timeout_ms>
        <heartbeat_interval_ms>100</heartbeat_interval_ms>
        <fetch_wait_max_ms>100</fetch_wait_max_ms>
        <fetch_error_backoff_ms>20</fetch_error_backoff_ms>
        <retry_backoff_ms>10</retry_backoff_ms>
        <reconnect_backoff_ms>10</reconnect_backoff_ms>
        <topic_metadata_refresh_fast_interval_ms>10</topic_metadata_refresh_fast_interval_ms>
        <socket_nagle_disable>true</socket_nagle_disable>
        <broker_address_family>v4</broker_address_family>
    </kafka>
    <s3>
        <use_environment_credentials>false</use_environment_credentials>
    </s3>
    {{- if .KeepRows}}

    <!-- SYSTEM STOP MERGES would stop mutations too. -->
    <merge_tree>
        <max_bytes_to_merge_at_max_space_in_pool>0</max_bytes_to_merge_at_max_space_in_pool>
        <max_number_of_merges_with_ttl_in_pool>0</max_number_of_merges_with_ttl_in_pool>
        <parts_to_delay_insert>1000000</parts_to_delay_insert>
        <parts_to_throw_insert>1000000</parts_to_throw_insert>
        <max_parts_in_total>1000000</max_parts_in_total>
        <!-- A part has a few rows, and is never stored for long. -->
        <compress_marks>0</compress_marks>
        <compress_primary_key>0</compress_primary_key>
        <max_compress_block_size>65536</max_compress_block_size>
    </merge_tree>
    {{- end}}

    <tcp_port>{{.NativePort}}</tcp_port>
    <remote_servers replace="replace">
        <{{.Cluster}}>
            <shard>
                <replica>
                    <host>127.0.0.1</host>
                    <port>{{.NativePort}}</port>
                    <password>{{.Password}}</password>
                </replica>
            </shard>
        </{{.Cluster}}>
    </remote_servers>
    <macros>
        <cluster>{{.Cluster}}</cluster>
        <shard>1</shard>
        <replica>1</replica>
    </macros>
    {{- if .KeeperPort}}
    <zookeeper>
        <node>
            <host>127.0.0.1</host>
            <port>{{.KeeperPort}}</port>
        </node>
    </zookeeper>
    {{- end}}
    {{- if .Embedded}}

    <users_config>{{html .Root}}/users.xml</users_config>
    <!-- chDB's own pools have two threads or none, too few for many streams. -->
    <background_pool_size>16</background_pool_size>
    <background_schedule_pool_size>64</background_schedule_pool_size>
    <background_buffer_flush_schedule_pool_size>2</background_buffer_flush_schedule_pool_size>
    <background_distributed_schedule_pool_size>2</background_distributed_schedule_pool_size>
    {{- else}}

    <remote_url_allow_hosts>
        {{- range .Reachable}}
        <host>{{.}}</host>
        {{- end}}
    </remote_url_allow_hosts>
    <distributed_ddl>
        <path>/clickhouse/task_queue/ddl</path>
    </distributed_ddl>
    <keeper_server>
        <tcp_port>{{.KeeperPort}}</tcp_port>
        <server_id>1</server_id>
        <log_storage_path>{{.Root}}/coordination/log</log_storage_path>
        <snapshot_storage_path>{{.Root}}/coordination/snapshots</snapshot_storage_path>
        <coordination_settings>
            <force_sync>false</force_sync>
        </coordination_settings>
        <raft_configuration>
            <server>
                <id>1</id>
                <hostname>localhost</hostname>
                <port>9234</port>
            </server>
        </raft_configuration>
    </keeper_server>
    <!-- The image logs to files, which an error message could not quote. -->
    <logger>
        <level>warning</level>
        <console>1</console>
    </logger>
    <send_crash_reports>
        <enabled>false</enabled>
    </send_crash_reports>
    <asynchronous_metric_log remove="remove"/>
    <metric_log remove="remove"/>
    <text_log remove="remove"/>
    <trace_log remove="remove"/>
    {{- end}}
</clickhouse>
